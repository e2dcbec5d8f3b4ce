"""The part of the machine's files that a sandbox sees."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from kerneljudge.judge.sandbox.model import Access

_SYSTEM = """
    /bin /sbin /lib /lib64 /usr/sbin /usr/share /usr/local/cuda /usr/local/nvidia /nix/store /sys/devices/system
    /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/os-release /sys/kernel/mm/transparent_hugepage
"""
# Of a prefix such as /usr, a virtual environment or a CUDA toolkit. Its other folders may hold anything.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "nvvm", "targets", "*-linux-gnu", "pyvenv.cfg")
_COMPILERS = ("nvcc", "g++", "gcc", "c++", "cc")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_PROC = "self cpuinfo meminfo stat version filesystems sys/vm sys/kernel/osrelease"


@dataclass(frozen=True, kw_only=True)
class View:
    """Every path is real. `links` are the symbolic links on the way to them."""

    readable: tuple[str, ...]
    hidden: tuple[str, ...]
    links: dict[str, str]
    devices: tuple[str, ...] = _DEVICES
    proc: tuple[str, ...] = tuple(_PROC.split())

    def including(self, paths: Iterable[Path]) -> "View":
        links = dict(self.links)
        real = {*self.readable, *(_resolve(path.absolute(), links) for path in paths if os.path.exists(path))}
        outermost = (path for path in real if not any(path.startswith(f"{other}/") for other in real))
        return replace(self, readable=tuple(sorted(outermost)), links=links)

    def readable_parts(self) -> Iterator[str]:
        """Landlock can only allow, so a folder with something hidden in it is allowed piece by piece."""
        pending = list(self.readable)
        while pending:
            path = pending.pop()
            if any(hidden.startswith(f"{path}/") for hidden in self.hidden):
                pending += (entry.path for entry in os.scandir(path) if not entry.is_symlink())
            elif path not in self.hidden:
                yield path


def view_for(access: Access) -> View:
    view, grants = _common_view(), access.grants
    view = replace(view, devices=(*view.devices, *grants.device_files), proc=(*view.proc, *grants.proc))
    readable = (*map(Path, grants.readable), *access.readable)
    return view.including(readable) if readable else view


@cache
def package_folders() -> list[Path]:
    """The folders on Python's path that pip installed into. A checkout or the current folder is none of them."""
    folders = (Path(entry) for entry in sys.path if entry)
    return [folder.absolute() for folder in folders if any(folder.glob("*.dist-info"))]


@cache
def _common_view() -> View:
    # The library holds solutions and hidden cases. A second installation's copy counts too.
    copies = (folder / "kerneljudge/problems" for folder in package_folders())
    library = {
        str(folder.resolve()) for folder in (*_package_locations("kerneljudge.problems"), *copies) if folder.exists()
    }
    paths = [
        *map(Path, _SYSTEM.split()),
        *(part for prefix in _prefixes() for pattern in _PREFIX_PARTS for part in prefix.glob(pattern)),
        *(Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if _holds_libraries(folder)),
        Path(sys.executable),
        *package_folders(),
        *(folder for name in ("kerneljudge.judge", "torch", "triton") for folder in _package_locations(name)),
    ]
    return View(readable=(), hidden=tuple(library), links={}).including(paths)


def _prefixes() -> set[Path]:
    named = ["/usr", "/usr/local", sys.prefix, sys.base_prefix, *map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))]
    compilers = [Path(found) for name in (*_COMPILERS, os.environ.get("CXX", "")) if (found := shutil.which(name))]
    return {
        *(Path(prefix) for prefix in named if prefix),
        *(path.parent.parent for compiler in compilers for path in (compiler, compiler.resolve())),
    }


def _holds_libraries(folder: str) -> bool:
    return folder.startswith("/") and os.access(folder, os.R_OK) and any(Path(folder).glob("*.so*"))


def _package_locations(name: str) -> list[Path]:
    spec = find_spec(name)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def _resolve(path: Path, links: dict[str, str]) -> str:
    """The real path of one that exists. The links that lead to it are added to `links`."""
    real = Path("/")
    for part in path.parts[1:]:
        step = real.parent if part == ".." else real / part
        if step.is_symlink():
            links[str(step)] = str(step.readlink())
            step = Path(_resolve(real / step.readlink(), links))
        real = step
    return str(real)
