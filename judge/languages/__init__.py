"""What a submission is written in. Each file here lists its `LANGUAGES`, and is found by being here."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from pkgutil import iter_modules

from kerneljudge.judge.files import suffix
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True)
class Fault:
    """Why a kernel did not compile. With no place, it is the submission's last line in the traceback."""

    reason: str
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Argument:
    name: str
    # Torch's name for the type of its elements. None for a number.
    dtype: str | None
    is_written: bool


@dataclass(frozen=True, kw_only=True)
class Starter:
    """The parts of a Python starter that are the language's own."""

    file: str
    imports: str
    definitions: str
    # It is called with every argument, and fills the outputs.
    function: str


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
    # Whether the emulator runs it all the same.
    is_emulated: bool = False
    # The names under which pip may have installed it, and the extra of kerneljudge that does so.
    distributions: tuple[str, ...] = ()
    extra: str | None = None
    # Its header folders, inside its distribution.
    includes: tuple[str, ...] = ()
    starter: Callable[[Sequence[Argument]], Starter] | None = None
    # Given an exception and the submission's folder: None unless it is from this language's compiler.
    fault: Callable[[BaseException, Path], Fault | None] | None = None
    # Given a submission's `solve`: one that takes torch's tensors. Any function of another language stays as it is.
    for_torch: Callable[[Callable[..., object]], Callable[..., object]] = lambda function: function

    # The name of a library of its own through which it launches. If that ran, so did a kernel of the submission's.
    launcher: str | None = None
    # Whether the judge cannot see its launches at all. An import of the package then counts as an own kernel.
    launches_unseen: bool = False

    # The folders of a sandbox in which it stores what it compiles. They are kept for the same submission.
    caches: tuple[str, ...] = ()
    # Defaults for a submission that uses it. `{scratch}` is the sandbox's folder.
    environment: Mapping[str, str] = field(default_factory=dict)
    # Modules of `runtime/loading/preloads`, which a runner imports once for all such submissions.
    preloads: tuple[str, ...] = ()
    # In a dry run: from now on, a launch only compiles the kernel into the caches, for a GPU of this capability.
    compile_only: Callable[[tuple[int, int]], None] | None = None

    def is_used_in(self, sources: Iterable[bytes]) -> bool:
        pattern = b"|".join(filter(None, (self.sign, _importing(self.package) if self.package else None)))
        return bool(pattern) and any(re.search(pattern, source) for source in sources)

    @property
    def installation(self) -> metadata.Distribution | None:
        """On this machine."""
        return next((found for name in self.distributions for found in metadata.distributions(name=name)), None)

    @property
    def is_missing(self) -> bool:
        return bool(self.distributions) and self.installation is None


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
    return re.compile(b"|".join([*signs, _importing("|".join(sorted(gpu_packages())))]))


def needs_gpu(name: str, content: bytes) -> bool:
    by_name = any(each.needs_gpu and each.main_suffix == suffix(name) for each in all_languages())
    return by_name or bool(gpu_code().search(content))


def languages_in(files: Mapping[str, bytes]) -> list[Language]:
    sources = [content for name, content in files.items() if suffix(name) in source_suffixes()]
    return [each for each in all_languages() if each.is_used_in(sources)]


def installed_languages(*, gpu: bool, emulated: bool = False) -> tuple[tuple[str, str], ...]:
    """The name and version of those that come as packages, for a board of this machine."""
    usable = (each for each in all_languages() if gpu or not each.needs_gpu or (emulated and each.is_emulated))
    return tuple((each.name, found.version) for each in usable if (found := each.installation))


def not_installed(language: Language) -> Text:
    others = [f"{name} {version}" for name, version in installed_languages(gpu=language.needs_gpu)]
    return say(
        "This board does not have $language. It has: $others. Use one of those, or ask the organizers to install "
        "$requirement.",
        language=language.name,
        others=", ".join(["CUDA" if language.needs_gpu else "C++", *others]),
        requirement=f"kerneljudge[{language.extra}]" if language.extra else language.distributions[0],
    )


def is_instance(error: BaseException, module: str, name: str) -> bool:
    """By name, since the package need not be installed."""
    return any((kind.__module__, kind.__name__) == (module, name) for kind in type(error).__mro__)


def _importing(packages: str) -> bytes:
    return rb"\b(import (\w[\w. ]{0,99}, ?){0,9}|from )(%s)\b" % packages.encode()
