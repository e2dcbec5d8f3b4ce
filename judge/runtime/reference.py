"""The problem's own module. Only a confined process may load it."""

import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from kerneljudge.judge.files import write_folder
from kerneljudge.judge.problem.model import Case

# The same in every process, so that objects of the problem's classes can be sent to a player.
MODULE_NAME = "kerneljudge_reference"
_MISSING = object()
_overridden: WeakKeyDictionary[ModuleType, dict[str, Any]] = WeakKeyDictionary()


def load_reference(filename: str, source: bytes, data: Mapping[str, bytes] | None = None) -> ModuleType:
    """A submission's player imports the reference too, and gets no data. So nobody has the data during the import."""
    # On disk, because tracebacks, TorchScript and Triton read a function's source.
    path = Path.cwd() / ".problem" / Path(filename).name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(source)
    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    module.__file__ = str(path)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    write_folder(path.parent, data or {})
    return module


def apply_case(module: ModuleType, case: Case) -> None:
    """Set the case's sizes as globals, in place of the last case's."""
    names = vars(module)
    for name, original in _overridden.get(module, {}).items():
        if original is _MISSING:
            names.pop(name, None)
        else:
            names[name] = original
    _overridden[module] = {name: names.get(name, _MISSING) for name in case.sizes}
    names.update(case.sizes)
