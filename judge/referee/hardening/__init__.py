"""Inputs on which shortcuts fail.

Only the random draws inside `get_inputs` are replaced. What it then makes of them, such as a triangle or a softmax,
therefore stays what it is. One recipe serves every call of a case, so no call is an easier one that could be told from
the others.
"""
