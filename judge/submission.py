"""What a contestant hands in: one file or a zip. Reading one runs none of its code."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from kerneljudge.judge.files import MIB, FileError, FileLimits, pack_zip, read_file, read_folder, suffix, unpack_zip
from kerneljudge.judge.languages import main_suffixes
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.solution_json import solution_files
from kerneljudge.judge.text import Text, say

LIMITS = FileLimits(count=1000, total_bytes=16 * MIB)
SUFFIXES = (*main_suffixes(), ".zip")
# A JSON file counts only when it is handed in. In a folder, most are something else.
ACCEPTED_SUFFIXES = (*SUFFIXES, ".json")
MAX_NAME_BYTES = 200


class SubmissionError(Exception):
    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


class Rejected(Exception):
    """Raised in a confined process, for a submission that cannot be loaded or called."""

    def __init__(self, verdict: Verdict, text: Text) -> None:
        super().__init__(str(text))
        self.verdict = verdict
        self.text = text


@dataclass(frozen=True)
class Submission:
    filename: str
    content: bytes
    # Who sent it. What its processes compile is kept for this entrant alone.
    entrant: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if not self.name.lower().endswith(ACCEPTED_SUFFIXES):
            raise SubmissionError(say("$name is not a .py, .cu, .cpp or .zip file.", name=self.name[:80]))
        if re.search(r"[\x00-\x1f\ud800-\udfff]", self.name) or len(self.name.encode()) > MAX_NAME_BYTES:
            raise SubmissionError(
                say("Give the file a name of at most $limit bytes that can be printed.", limit=MAX_NAME_BYTES)
            )
        try:
            LIMITS.check(1, len(self.content))
        except FileError as error:
            raise SubmissionError(error.text) from error

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """A folder is read as the zip of it."""
        path = Path(path)
        try:
            if path.is_dir():
                return cls(f"{path.resolve().name}.zip", pack_zip(read_folder(path, LIMITS)))
            return cls(path.name, read_file(path, LIMITS))
        except FileError as error:
            raise SubmissionError(error.text) from error

    @property
    def name(self) -> str:
        """The file's name without the folders that some clients send."""
        return self.filename.replace("\\", "/").rpartition("/")[2]

    def files(self) -> dict[str, bytes]:
        if suffix(self.name) not in (".zip", ".json"):
            return {self.name: self.content}
        try:
            if suffix(self.name) == ".json":
                return solution_files(self.content, LIMITS)
            return unpack_zip(self.content, LIMITS)
        except FileError as error:
            raise SubmissionError(error.text) from error
