"""Makes the names in `moved` importable from where they were. Nothing is imported until an old name is used."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from kerneljudge.moved import MODULES, NAMES, REWORDED, WORDS

_PREFIX = "kerneljudge."
_PACKAGES = {name.rpartition(".")[0] for name in MODULES}
_LEFT_BY_A_NAME = {name.rpartition(".")[0] for name in NAMES}


class _WithMovedNames(ModuleType):
    """A module that is still there, though some of its names are not."""

    def __getattr__(self, name: str) -> Any:
        if found := self._home_of(name):
            return _with_old_words(getattr(*found))
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def _home_of(self, name: str) -> tuple[ModuleType, str] | None:
        old = f"{self.__name__.removeprefix(_PREFIX)}.{name}"
        if old in NAMES:
            module, _, new_name = NAMES[old].rpartition(".")
            return import_module(_PREFIX + module), new_name
        return None


class _Moved(_WithMovedNames):
    """Reads and writes go to the module in its new place, so a patch through the old name still has its effect."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (found := self._home_of(name)):
            super().__setattr__(name, value)
        elif not isinstance(value, _Moved):
            vars(self).setdefault("__originals__", {}).setdefault(name, getattr(*found))
            setattr(*found, value)

    def __delattr__(self, name: str) -> None:
        """Patching tools take a name that is not in `vars` for an inherited one, and delete it to undo their patch."""
        if name in vars(self).get("__originals__", {}) and (found := self._home_of(name)):
            setattr(*found, vars(self)["__originals__"].pop(name))
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        own = f"{self.__name__.removeprefix(_PREFIX)}."
        left = (old.removeprefix(own) for old in NAMES if old.rpartition(".")[0] == own[:-1])
        return sorted({*dir(self._target()), *left})

    @property
    def __all__(self) -> list[str]:
        return [name for name in dir(self) if not name.startswith("_")]

    def _home_of(self, name: str) -> tuple[ModuleType, str] | None:
        if name.startswith("__"):
            return None
        if found := super()._home_of(name):
            return found
        value = getattr(self._target(), name, self)
        # A submodule has a row of its own, which the import system then finds.
        is_submodule = isinstance(value, ModuleType) and f"{self.__name__.removeprefix(_PREFIX)}.{name}" in MODULES
        return None if value is self or is_submodule else (self._target(), name)

    def _target(self) -> ModuleType:
        return import_module(_PREFIX + MODULES[self.__name__.removeprefix(_PREFIX)])


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        if name.removeprefix(_PREFIX) in MODULES:
            return ModuleSpec(name, self, is_package=name.removeprefix(_PREFIX) in _PACKAGES)  # type: ignore[arg-type]
        if name.removeprefix(_PREFIX) not in _LEFT_BY_A_NAME | REWORDED:
            return None
        others = (finder.find_spec(name, path) for finder in sys.meta_path if not isinstance(finder, _Finder))
        if spec := next(filter(None, others), None):
            execute = functools.partial(_execute, spec.loader.exec_module) if spec.loader else None
            vars(spec.loader).update(create_module=lambda spec: _WithMovedNames(spec.name), exec_module=execute)
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Moved(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        spec: Any = importlib.util.find_spec(_PREFIX + MODULES[name.removeprefix(_PREFIX)])
        code: CodeType = spec.loader.get_code(spec.name)
        return code


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def _execute(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    execute(module)
    if module.__name__.removeprefix(_PREFIX) in REWORDED:
        own = {
            name: value for name, value in vars(module).items() if getattr(value, "__module__", 0) == module.__name__
        }
        vars(module).update({name: _with_old_words(value) for name, value in own.items()})


def _with_old_words(value: Any) -> Any:
    """Let a function take its renamed arguments by their old names, and give a class its old attributes."""
    if not getattr(value, "__module__", "").startswith(_PREFIX):
        return value
    if inspect.isfunction(value):
        return _taking_old_words(value)
    if inspect.isclass(value):
        for name, member in list(vars(value).items()):
            if inspect.isfunction(member) and (wrapped := _taking_old_words(member)) is not member:
                setattr(value, name, wrapped)
        _add_old_attributes(value)
    return value


def _taking_old_words(function: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters
    renamed = {old: new for old, new in WORDS.items() if new in parameters and old not in parameters}
    if not renamed or hasattr(function, "old_words"):
        return function

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{renamed.get(name, name): value for name, value in keywords.items()})

    vars(call)["old_words"] = renamed
    return call


def _add_old_attributes(kind: type) -> None:
    stored = getattr(getattr(inspect.unwrap(vars(kind).get("__init__", len)), "__code__", None), "co_names", ())
    for old, new in WORDS.items():
        if new in (*stored, *vars(kind), *inspect.get_annotations(kind)) and not hasattr(kind, old):
            read, write = (lambda self, new=new: getattr(self, new)), (lambda self, x, new=new: setattr(self, new, x))
            setattr(kind, old, property(read, write))
