"""Whether code that a submission compiled has run, told without a profiler and at no cost to its calls.

All such code lies in the scratch folder, or is launched by a language's own library. Its pages are dropped from the
page table, and only running it maps one again.
"""

import contextlib
import ctypes
import mmap
import os
import re
import sys
from pathlib import Path

from kerneljudge.judge.languages import all_languages, unseen_packages
from kerneljudge.judge.runtime.protocol import NO_OWN_KERNEL_FILE

_PAGEMAP_ENTRY_BYTES = 8
_PRESENT = 0x80
# What torch.compile generates is not the submission's own.
_GENERATED = "/torchinductor_"


class OwnCodeDetector:
    def __init__(self, scratch: Path) -> None:
        launchers = (f"/{each.launcher}" for each in all_languages() if each.launcher)
        self._own = re.compile("|".join(map(re.escape, (f"{scratch}/", *launchers))))
        self._watched: set[range] = set()

    def watch(self) -> None:
        """From now on, for the libraries that were loaded since the last time."""
        for code in self._mappings() - self._watched:
            ctypes.CDLL(None).madvise(ctypes.c_void_p(code.start), ctypes.c_size_t(len(code)), mmap.MADV_DONTNEED)
            self._watched.add(code)

    def saw_own_code(self) -> bool:
        with Path("/proc/self/pagemap").open("rb", buffering=0) as pagemap:
            for code in self._mappings():
                size, start = (each // mmap.PAGESIZE * _PAGEMAP_ENTRY_BYTES for each in (len(code), code.start))
                flags = os.pread(pagemap.fileno(), size, start)[_PAGEMAP_ENTRY_BYTES - 1 :: _PAGEMAP_ENTRY_BYTES]
                if any(each & _PRESENT for each in flags):
                    return True
        return False

    def _mappings(self) -> set[range]:
        lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
        own = (line.split() for line in lines if self._own.search(line) and _GENERATED not in line)
        return {range(*(int(end, 16) for end in span.split("-"))) for span, rights, *_ in own if rights == "r-xp"}


class OwnKernelNote:
    """Leaves a file for the controller while each case's first call has run nothing of the submission's own."""

    def __init__(self, scratch: Path, *, wanted: bool) -> None:
        self._detector = OwnCodeDetector(scratch)
        self._file = scratch / NO_OWN_KERNEL_FILE
        self._settled = not wanted
        self._first_call = False

    def loaded(self) -> None:
        if not self._settled:
            self._detector.watch()
            self._first_call = True

    def called(self) -> None:
        if not self._first_call:
            return
        self._first_call, self._settled = False, True
        # A kernel with no pagemap gives no note.
        with contextlib.suppress(OSError):
            self._settled = not unseen_packages().isdisjoint(sys.modules) or self._detector.saw_own_code()
        if self._settled:
            self._file.unlink(missing_ok=True)
        else:
            self._file.write_bytes(b"")
