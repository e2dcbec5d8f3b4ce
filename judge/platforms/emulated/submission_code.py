"""Inside a player: which Python code is the submission's, and how the emulator stops it."""

import os
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import NoReturn

from kerneljudge.judge.platforms.emulated.findings import log_line

_FAULT_STATUS = 70


@dataclass(frozen=True)
class SubmissionCode:
    folder: Path

    def runs_in(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename.startswith(f"{self.folder}/")

    def stop(self, kind: str, frames: Iterable[tuple[FrameType, int]] | None = None, **fields: object) -> NoReturn:
        """Not by an exception, which the file might catch, and then give PyTorch's answer for its kernel's."""
        own = ((frame, line) for frame, line in frames or traceback.walk_stack(sys._getframe()) if self.runs_in(frame))
        place = "".join(f"|{Path(frame.f_code.co_filename).relative_to(self.folder)}:{line}" for frame, line in own)
        sys.stdout.flush()
        os.write(2, log_line(kind, **fields, place=place).encode())
        os._exit(_FAULT_STATUS)
