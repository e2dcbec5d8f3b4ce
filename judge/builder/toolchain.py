"""The compilers, headers and libraries of this machine, found without running any of them or importing torch."""

import hashlib
import importlib.util
import os
import re
import shutil
import sysconfig
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from kerneljudge.judge.device import Platform
from kerneljudge.judge.languages import all_languages, installed_languages

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    torch: Path | None
    python_include: Path
    cxx: Path | None
    # The CUDA toolkit's root.
    cuda: Path | None

    @property
    def torch_includes(self) -> list[Path]:
        return [self.torch / "include", self.torch / "include/torch/csrc/api/include"] if self.torch else []

    @cached_property
    def cuda_includes(self) -> list[Path]:
        """The toolkit's first. Torch's wheels add libraries that a toolkit may lack, such as cuDNN."""
        own = [self.cuda / "include", self.cuda / "include/cccl"] if self.cuda else []
        folders = own + self._wheel_folders("include") + self._language_includes
        return [path for path in folders if path.is_dir() and path != Path("/usr/include")]

    @cached_property
    def _language_includes(self) -> list[Path]:
        installed = [(each, found) for each in all_languages() if each.includes and (found := each.installation)]
        return [Path(str(found.locate_file(folder))) for each, found in installed for folder in each.includes]

    @cached_property
    def cuda_libraries(self) -> list[Path]:
        own = [self.cuda / "lib64", self.cuda / "lib"] if self.cuda else []
        return [path for path in own + self._wheel_folders("lib") if path.is_dir()]

    @property
    def readable(self) -> tuple[Path, ...]:
        """Every sandbox can read Python, torch and the compilers on the path; a toolkit may lie elsewhere."""
        return (self.cuda,) if self.cuda and self.cuda != Path("/usr") else ()

    @property
    def environment(self) -> dict[str, str]:
        folders = [str(folder) for folder in (self.cxx and self.cxx.parent, self.cuda and self.cuda / "bin") if folder]
        return {"PATH": ":".join([*folders, _SYSTEM_PATH]), "LC_ALL": "C"}

    @cached_property
    def standard(self) -> str:
        """The `-std` flag that this torch's own builder passes."""
        source = (self.torch / "utils/cpp_extension.py").read_bytes() if self.torch else b""
        found = re.search(rb"'-fPIC', '(-std=c\+\+\d+)'", source)
        return found[1].decode() if found else "-std=c++20"

    @cached_property
    def torch_version(self) -> str:
        """With the kind of build, as in 2.11.0+cu130."""
        source = (self.torch / "version.py").read_text() if self.torch else ""
        found = re.search(r"^__version__ = ['\"](.+)['\"]", source, re.MULTILINE)
        return found[1] if found else ""

    @cached_property
    def cuda_version(self) -> str:
        """The toolkit's, as in 13.0."""
        header = self.cuda and self.cuda / "include/cuda_runtime_api.h"
        source = header.read_bytes() if header and header.is_file() else b""
        found = re.search(rb"#define CUDART_VERSION +(\d+)(\d\d)\d\b", source)
        return f"{int(found[1])}.{int(found[2])}" if found else ""

    def languages_on(self, platform: Platform) -> tuple[tuple[str, str], ...]:
        """The name and version of each, for a board of this machine."""
        packages = installed_languages(gpu=platform.is_gpu, emulated=platform.emulates)
        if platform.emulates:
            return (("CUDA", "(emulated)"), *packages)
        return (("CUDA", self.cuda_version), *packages) if platform.is_gpu and self.cuda_version else packages

    @property
    def abi(self) -> str:
        """What a library needs of the machine that loads it. Torch's CPU and CUDA builds of one release agree."""
        return f"torch {self.torch_version.partition('+')[0]}, {sysconfig.get_config_var('SOABI')}"

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the compilers, torch, Python and the headers of a language."""
        files = [self.cxx, self.cuda and self.cuda / "bin/nvcc", self.torch and self.torch / "version.py"]
        files += self._language_includes
        facts = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file and file.exists()]
        return hashlib.sha256(repr((facts, self.abi)).encode()).hexdigest()

    @cached_property
    def processor(self) -> str:
        """What `-march=native` depends on."""
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next((line for line in lines if line.startswith(("flags", "Features"))), "")

    def _wheel_folders(self, name: str) -> list[Path]:
        return sorted((self.torch.parent / "nvidia").glob(f"*/{name}")) if self.torch else []


@cache
def find_toolchain() -> Toolchain:
    spec = importlib.util.find_spec("torch")
    torch = Path(spec.origin).parent if spec and spec.origin else None
    cxx = shutil.which("g++")
    python_include = Path(sysconfig.get_path("include", scheme="posix_prefix"))
    return Toolchain(torch=torch, python_include=python_include, cxx=Path(cxx) if cxx else None, cuda=_find_cuda(torch))


def _find_cuda(torch: Path | None) -> Path | None:
    nvcc = shutil.which("nvcc")
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), nvcc and Path(nvcc).resolve().parent.parent]
    roots += ["/usr/local/cuda", *(torch.parent.glob("nvidia/cu1*") if torch else ())]
    for root in (Path(root).resolve() for root in roots if root):
        if (root / "bin/nvcc").is_file() and (root / "include/cuda_runtime.h").is_file():
            return root
    return None
