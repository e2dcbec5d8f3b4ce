"""The emulator, as a confined process uses it."""

import ctypes
import os
import sys
import traceback
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path

from kerneljudge.judge import languages
from kerneljudge.judge.device import Device
from kerneljudge.judge.platforms.cpu.runtime import CpuRuntime
from kerneljudge.judge.platforms.emulated.submission_code import SubmissionCode
from kerneljudge.judge.platforms.emulated.torch_cuda import imitate_cuda
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER, SUPPORT_FILE


class EmulatedRuntime(CpuRuntime):
    _admitted = False

    def describe(self) -> dict[str, str]:
        return {}

    def admit_submission(self) -> None:
        if self._admitted:
            return
        self._admitted = True
        scratch = Path.cwd()
        code = SubmissionCode(scratch / SOURCE_FOLDER)
        if (scratch / SUPPORT_FILE).exists():
            _load_library(scratch / SUPPORT_FILE)
        imitate_cuda(code)
        lacking = set(languages.gpu_packages())
        if find_spec("triton") and any(b"triton" in path.read_bytes() for path in code.folder.rglob("*.[pP][yY]")):
            os.environ["TRITON_INTERPRET"] = "1"
            from kerneljudge.judge.platforms.emulated.triton_interpreter import adapt_interpreter

            adapt_interpreter(code, scratch)
            lacking.remove("triton")
        sys.meta_path.insert(0, _LackingPackages(code, lacking))


def imitate_emulated(device: Device) -> AbstractContextManager[None]:
    EmulatedRuntime().admit_submission()
    return nullcontext()


def _load_library(path: Path) -> None:
    # From memory, since code that runs from the scratch folder counts as a kernel of the submission's own.
    descriptor = os.memfd_create("emulator")
    os.write(descriptor, path.read_bytes())
    ctypes.CDLL(f"/proc/self/fd/{descriptor}", ctypes.RTLD_GLOBAL).kerneljudge_take_over_tensors()


class _LackingPackages:
    def __init__(self, code: SubmissionCode, names: set[str]) -> None:
        self._code = code
        self._names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in self._names:
            return
        callers = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
        importer = next(frame for frame in callers if not frame.f_code.co_filename.startswith("<frozen"))
        if self._code.runs_in(importer):
            advice = " until `pip install triton` adds it" if name == "triton" else ""
            self._code.stop("lack", feature=f"the package {name}{advice}")
