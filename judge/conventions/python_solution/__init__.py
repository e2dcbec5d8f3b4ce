"""Tensara's convention for Python: as LeetGPU's, with the name `solution`."""

from kerneljudge.judge.conventions import python_definition
from kerneljudge.judge.conventions.python_solve import PythonSolve


class PythonSolution(PythonSolve):
    name = "python_solution"
    entry = "solution"
    definition = python_definition(entry)
    order = 12


CONVENTION = PythonSolution()
