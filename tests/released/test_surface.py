"""All that a release offered is still there: modules, names, arguments, commands, options, routes and fields."""

import dataclasses
import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.moved import MODULES, NAMES
from tests.judge.scripted import EMPTY_KERNEL_US, Gpu, cuda_bindings
from tests.released.surface import interfaces

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))


def listed(release, *kinds):
    module = ""
    for kind, name, *words in map(str.split, release.read_text().splitlines()):
        module = name if kind == "module" else module
        if kind in kinds:
            yield kind, module + name if name.startswith(":") else name, words


def find(name):
    module, _, path = name.partition(":")
    owner, found = None, import_module(module)
    for part in filter(None, path.split(".")):
        declared = inspect.isclass(found) and any(part in inspect.get_annotations(each) for each in found.__mro__)
        owner, found = found, getattr(found, part, None) if declared else getattr(found, part)
    return owner, found


def fault_in_signature(owner, function, words):
    """Tries the shortest and the longest call that the release took, by position and by name."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return None
    is_static = inspect.isclass(owner) and isinstance(inspect.getattr_static(owner, function.__name__), staticmethod)
    own = [None] * (inspect.isclass(owner) and inspect.isfunction(function) and not is_static)
    renamed, signature = getattr(function, "old_words", {}), inspect.signature(function)
    for given in (words, [word for word in words if not word.endswith("=")]):
        names = {word: renamed.get(word.strip("/*="), word.strip("/*=")) for word in given}
        keywords = {name: None for word, name in names.items() if word.startswith("*")}
        try:
            unnamed = [None for word in given if word.startswith("/")]
            signature.bind(*own, *unnamed, **dict.fromkeys(list(names.values())[len(unnamed) :]))
            bound = signature.bind(*own, *(name for name in names.values() if name not in keywords), **keywords)
        except TypeError as error:
            return str(error)
        if any(isinstance(value, str) and value != name for name, value in bound.arguments.items()):
            return "its arguments have another order"
    return None


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_name_imports_from_where_it_was(release):
    faults = {}
    with cuda_bindings():
        for kind, name, words in listed(release, "module", "value", "function"):
            try:
                owner, found = find(name)
            except (ImportError, AttributeError) as error:
                faults[name] = str(error)
                continue
            if kind == "function" and (fault := fault_in_signature(owner, found, words)):
                faults[name] = fault
    assert not faults, "Add rows to kerneljudge/moved.py:\n" + "\n".join(f"{k}: {v}" for k, v in faults.items())


def test_an_empty_call_still_gives_microseconds():
    with cuda_bindings():
        _, empty_call = find("kerneljudge.judge.referee.gpu_clock:GpuClock.empty_call")
    assert empty_call(Gpu(switches_us=280), SimpleNamespace(model=None, role=None)) == 280 + EMPTY_KERNEL_US


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_command_option_route_and_field_is_there(release, tmp_path):
    now = {(kind, name): set(words) for kind, name, *words in interfaces(Site(Settings(data=tmp_path)))}
    for kind, name, words in listed(release, "command", "route", "schema"):
        # A schema is named after its class, which no request or answer shows.
        names = [name, *(new.rpartition(".")[2] for old, new in NAMES.items() if old.endswith(f".{name}"))]
        assert any(set(words) <= now[kind, each] for each in names if (kind, each) in now), name


def test_no_old_name_is_used_for_something_new():
    root = Path(__file__).parents[2]
    assert not [old for old in MODULES if (root / f"{old.replace('.', '/')}.py").exists()]


def test_an_old_name_is_the_same_thing_as_the_new(monkeypatch):
    old, new = (
        import_module("kerneljudge.judge.sweep.running"),
        import_module("kerneljudge.judge.controller.sweep"),
    )
    monkeypatch.setattr(old, "STARTING_SECONDS", 0)
    assert new.running.STARTING_SECONDS == 0
    monkeypatch.undo()
    assert new.running.STARTING_SECONDS == old.STARTING_SECONDS > 0
    assert (
        import_module("kerneljudge.judge.gate").GateError
        is import_module("kerneljudge.judge.validation").ValidationError
    )


def test_a_renamed_argument_and_attribute_go_by_their_old_names():
    plan = import_module("kerneljudge.judge.referee.memory").Plan(size=2, heap_offset=1, block_each=False)
    assert (plan.block_each, dataclasses.asdict(plan)["buffer_each"]) == (False, False)


def test_a_moved_module_still_runs_as_a_program():
    command = [sys.executable, "-m", "kerneljudge.judge.container.service", "0.1.0", "{}"]
    assert "and the worker is 0.1.0" in subprocess.run(command, capture_output=True, text=True).stderr
