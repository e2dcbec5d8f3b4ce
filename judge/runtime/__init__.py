"""What the referee and the players share: messages, tensors, the loading of models, and the one way to call one.

A match is one judgement. The controller (the command line or a worker) imports no torch, and runs no code of a problem
or a contestant. It starts three confined processes and stops them:

    referee            owns the seeds, the clock, the expected output and the verdict. It runs the problem's code.
    reference player   runs the problem's model.
    submission player  runs the contestant's model, and holds nothing worth stealing.

The referee leads. It talks to the controller and to each player over a socket (`protocol`), and shares one buffer of
device memory with each player (`buffer`). Whatever a player sends is checked, and no number from it becomes a score.
"""
