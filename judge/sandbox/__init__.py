"""Runs untrusted code: compilers, problems and submissions.

    controller (the CLI or a worker)   holds a `Confined`: reads the output, pauses, resumes
    └─ fork server                     only imports, and learns nothing of a job but its entry's name
       └─ supervisor, one a sandbox    enforces the limits, and kills all when the controller lets go or dies
          └─ main process, ...         no rights: Landlock, seccomp, rlimits; where granted, namespaces and own user

The controller and a supervisor talk over a socket that the confined processes never hold. Those stay in one process
group, which they cannot leave, so one signal stops or kills them all.
"""

from kerneljudge.judge.sandbox.confined import Confined
from kerneljudge.judge.sandbox.forkserver import ForkServer, run_command
from kerneljudge.judge.sandbox.layers import Layers, trusting_code
from kerneljudge.judge.sandbox.model import Access, Ending, Limit, Limits, SandboxError, gpu_of

__all__ = [
    "Access",
    "Confined",
    "Ending",
    "ForkServer",
    "Layers",
    "Limit",
    "Limits",
    "SandboxError",
    "gpu_of",
    "run_command",
    "trusting_code",
]
