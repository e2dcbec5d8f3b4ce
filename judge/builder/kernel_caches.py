"""What Triton, torch.compile and the like compile inside a player, kept for the next run of the same submission.

Contestant code wrote these files, and they hold code that runs. So they are stored under the entrant and every byte
of the submission, and reach no other player. They are taken before the first hidden case, which they could give away.
"""

import contextlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from kerneljudge.judge.builder.compiling.cache import Cache, content_key, default_cache
from kerneljudge.judge.builder.product import Build
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB
from kerneljudge.judge.languages import Language, installed_languages, languages_in
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.runtime.loading import preloads
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER
from kerneljudge.judge.sandbox import Confined, ForkServer

MAX_BYTES = 64 * MIB
MAX_ENTRIES = 4000
_NAME = re.compile(r"[\w.+=-]{1,250}(/[\w.+=-]{1,250}){0,9}", re.ASCII)
# Settings that a package reads when it is imported, so a file that has one needs an import of its own.
_SETTING = re.compile(rb"TRITON_|TORCH(INDUCTOR|DYNAMO|_LOGS|_COMPILE)")


@dataclass(frozen=True)
class PlayerStart:
    """How the player of one submission is started."""

    forks: ForkServer
    # With the files that were kept.
    build: Build
    # For a player that has passed the public cases, and has seen no other.
    keep: Callable[[Confined], None] = lambda _: None


class KernelCaches:
    def __init__(
        self, device: Device, cache: Path | None, forks: ForkServer, more_forks: Callable[[Sequence[str]], ForkServer]
    ) -> None:
        """`more_forks` starts a fork server like `forks` that imports those modules too."""
        self._device = device
        self._cache = Cache((cache or default_cache()) / "kernels")
        self._usual_forks = forks
        self._more_forks = more_forks
        self._forks: dict[tuple[str, ...], ForkServer] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            while self._forks:
                self._forks.popitem()[1].close()

    def start(self, problem: Problem, entrant: str, build: Build) -> PlayerStart:
        sources = {name: content for name, content in build.files.items() if name.startswith(f"{SOURCE_FOLDER}/")}
        languages = languages_in(sources)
        if not (folders := _folders(languages)):
            return PlayerStart(self._usual_forks, build)
        device, versions = self._device, installed_languages(gpu=True)
        key = content_key(entrant, sources, problem.version, device.name, find_toolchain().fingerprint, versions)
        if kept := self._cache.get(key, dict[str, bytes]):
            # They grew out of the builder's files.
            others = {name: content for name, content in build.files.items() if not name.startswith(folders)}
            build = replace(build, files=others | kept)

        def keep(player: Confined) -> None:
            files = read_caches(player, languages)
            if not files.keys() <= build.files.keys():
                self._cache.put(key, files)

        return PlayerStart(self._forks_for(languages, sources), build, keep)

    def _forks_for(self, languages: Iterable[Language], sources: Mapping[str, bytes]) -> ForkServer:
        names = tuple(sorted({name for language in languages for name in language.preloads}))
        platform = self._device.platform
        if not (names and platform.is_gpu) or platform.emulates or any(map(_SETTING.search, sources.values())):
            return self._usual_forks
        with self._lock:
            if names not in self._forks:
                self._forks[names] = self._more_forks([f"{preloads.__name__}.{name}" for name in names])
            return self._forks[names]


def read_caches(sandbox: Confined, languages: Iterable[Language]) -> dict[str, bytes]:
    """As much as the limits allow. What is left out is compiled again."""
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    for name in islice(_entries(sandbox.scratch, _folders(languages)), MAX_ENTRIES):
        if _NAME.fullmatch(name):
            # This refuses folders, and whatever lies behind a link.
            with contextlib.suppress(OSError):
                files[name] = sandbox.read_file(name, room)
                room -= len(files[name])
    # A process that still runs can have put a folder in the place of a file.
    parents = {str(parent) for name in files for parent in Path(name).parents}
    return {name: content for name, content in files.items() if name not in parents}


def _folders(languages: Iterable[Language]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{folder}/" for language in languages for folder in language.caches))


def _entries(scratch: Path, folders: Sequence[str]) -> Iterator[str]:
    waiting = list(folders)
    while waiting:
        folder = waiting.pop()
        with contextlib.suppress(OSError), os.scandir(scratch / folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{folder}{entry.name}/")
                yield folder + entry.name
