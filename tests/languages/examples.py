"""The library's solutions in each kernel language."""

import pytest

from kerneljudge.judge.languages import all_languages
from kerneljudge.judge.problem import load_problem
from kerneljudge.judge.submission import Submission

ADD = load_problem("vector-add")
FILES = {"Triton": "in_triton.py", "CuTe DSL": "in_cute_dsl.py", "TileLang": "in_tilelang.py", "Helion": "in_helion.py"}


def language(name):
    (found,) = (each for each in all_languages() if each.name == name)
    return found


def need(name):
    if language(name).is_missing:
        pytest.skip(f"{name} is not installed; scripts/test-torch installs it")


def example(name, old="", new=""):
    need(name)
    source = ADD.files[f"solutions/accepted/{FILES[name]}"]
    assert old.encode() in source
    return Submission("solution.py", source.replace(old.encode(), new.encode()))
