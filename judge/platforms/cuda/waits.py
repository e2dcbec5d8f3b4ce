"""A player's waits for the GPU.

In a timed call the input is not there until `forward` has returned, so a `cudaDeviceSynchronize()` would hold the call
up. It returns at once instead. The clock does not rest on that: if the submission then fails in any way, the judge runs
it again with real waits.
"""

import contextlib
import ctypes
import re
import signal
import traceback
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages import source_suffixes
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER, SUPPORT_FILE
from kerneljudge.judge.runtime.protocol import Call

MOST_PLACES = 3
_PYTHON_WAITS = (
    (torch._C, "_cuda_synchronize"),
    (torch._C, "_accelerator_synchronizeDevice"),
    (torch.cuda.Stream, "synchronize"),
    (torch.cuda.Event, "synchronize"),
)
_WAITS_IN_PYTHON = re.compile(r"\.(item|cpu|tolist|numpy|nonzero|synchronize)\(|^\s*(if|while|assert|print)\b")
# The likeliest first. A running C++ function has no line to show, so these are looked for in the text.
_WAITS_IN_CPP = (
    re.compile(r"\bcudaMemcpy(FromSymbol)?\s*\((?!.*ToDevice)|DeviceToHost|\.item\s*[<(]|\.cpu\(\)|\bthrust::\w+\("),
    re.compile(r"\bcuda(Free(Host)?|Memcpy(ToSymbol)?|MallocHost|HostAlloc)\s*\("),
    re.compile(r"\bcu(da)?\w+Synchronize\s*\("),
)


def load_support(scratch: Path) -> ctypes.CDLL | None:
    """waits.cpp, before any extension that needs it. A build with no CUDA code lacks it."""
    path = scratch / SUPPORT_FILE
    return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) if path.exists() else None


class Waits:
    def __init__(self, scratch: Path) -> None:
        self._sources = scratch / SOURCE_FOLDER
        support = load_support(scratch)
        self._free, self._waited = (
            ctypes.c_int.in_dll(support, f"kerneljudge_{name}") if support else ctypes.c_int()
            for name in ("waits_are_free", "has_waited")
        )
        self._has_waited = False
        self._stuck_in: list[traceback.FrameSummary] | None = None
        for owner, name in _PYTHON_WAITS:
            setattr(owner, name, self._skippable(getattr(owner, name)))

    def are_skipped_in(self, call: Call) -> bool:
        """Only for a model that has waited before, so that the referee knows it ahead of the call."""
        return call.free_waits and self._has_waited

    @contextlib.contextmanager
    def during(self, call: Call) -> Iterator[None]:
        """Around `forward`."""
        self._free.value, self._waited.value, self._stuck_in = self.are_skipped_in(call), 0, None
        if call.patience:
            # Python runs the handler when the call that waits has returned, and is then still on its line.
            signal.signal(signal.SIGALRM, self._note_frames)
            signal.setitimer(signal.ITIMER_REAL, 0.9 * call.patience)
        try:
            yield
        finally:
            self._free.value = 0
            self._has_waited |= bool(self._waited.value)
            if call.patience:
                signal.setitimer(signal.ITIMER_REAL, 0)

    def places(self) -> tuple[str, ...]:
        """Where the last call was held up, if it was a trial call."""
        return () if self._stuck_in is None else waiting_places(self._sources, self._stuck_in)

    def _note_frames(self, _: int, frame: FrameType | None) -> None:
        self._stuck_in = traceback.extract_stack(frame)

    def _skippable(self, wait: Callable[..., None]) -> Callable[..., None]:
        @wraps(wait)
        def skippable(*arguments: Any) -> None:
            self._waited.value = 1
            if not self._free.value:
                wait(*arguments)

        return skippable


def waiting_places(sources: Path, stack: list[traceback.FrameSummary]) -> tuple[str, ...]:
    own = [frame for frame in stack if Path(frame.filename).is_relative_to(sources)][-1:]
    in_python = [f"{Path(frame.filename).relative_to(sources)}:{frame.lineno}" for frame in own]
    if any(_WAITS_IN_PYTHON.search(frame.line or "") for frame in own):
        return tuple(in_python)
    lines = {
        f"{path.relative_to(sources)}:{number}": line.partition("//")[0]
        for path in sorted(sources.rglob("*"))
        if suffix(path.name) in source_suffixes() and path.is_file()
        for number, line in enumerate(path.read_bytes().decode("latin-1").split("\n"), 1)
    }
    found = ([place for place, line in lines.items() if pattern.search(line)] for pattern in _WAITS_IN_CPP)
    return tuple(next(filter(None, found), in_python)[:MOST_PLACES])
