"""What a submission is written in. Each file here lists its `LANGUAGES`, and is found by being here."""

import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from kerneljudge.judge.files import suffix


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    # A submission can be one file with this suffix.
    main_suffix: str | None = None
    # Of the files that the builder compiles before the run, and of those that they only include.
    compiled_suffixes: tuple[str, ...] = ()
    other_suffixes: tuple[str, ...] = ()
    # For a language inside Python: the package that a file imports to use it.
    package: str | None = None
    # Any other sign of it in a file's text.
    sign: bytes | None = None
    needs_gpu: bool = False
    # Whether its kernels run with no library of the submission's in between. The judge cannot see them run, so an
    # import of the package counts as the evidence of an own kernel.
    launches_unseen: bool = False


@cache
def all_languages() -> tuple[Language, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return tuple(language for module in modules for language in module.LANGUAGES)


@cache
def main_suffixes() -> tuple[str, ...]:
    return tuple(sorted((each.main_suffix for each in all_languages() if each.main_suffix), reverse=True))


@cache
def compiled_suffixes() -> tuple[str, ...]:
    return tuple(ending for each in all_languages() for ending in each.compiled_suffixes)


@cache
def source_suffixes() -> tuple[str, ...]:
    """Of every file that holds code."""
    others = (ending for each in all_languages() for ending in each.other_suffixes)
    return tuple(dict.fromkeys((*main_suffixes(), *compiled_suffixes(), *others)))


def is_compiled(name: str) -> bool:
    return suffix(name) in compiled_suffixes()


@cache
def gpu_packages() -> frozenset[str]:
    return frozenset(each.package for each in all_languages() if each.package and each.needs_gpu)


@cache
def unseen_packages() -> frozenset[str]:
    return frozenset(each.package for each in all_languages() if each.package and each.launches_unseen)


@cache
def gpu_code() -> re.Pattern[bytes]:
    signs = [each.sign for each in all_languages() if each.sign and each.needs_gpu]
    return re.compile(b"|".join([*signs, rb"\b(import|from) (%s)\b" % "|".join(sorted(gpu_packages())).encode()]))


def needs_gpu(name: str, content: bytes) -> bool:
    by_name = any(each.needs_gpu and each.main_suffix == suffix(name) for each in all_languages())
    return by_name or bool(gpu_code().search(content))
