"""The verdicts of a batch so far, on disk, so that it can resume. A journal that cannot be kept only costs time."""

import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from kerneljudge.judge.builder.compiling.cache import content_key, default_cache, evict
from kerneljudge.judge.result import Result

MAX_JOURNALS_BYTES = 2 << 30
_FINISHED = b"finished"


class Journal:
    """Each line is a key and a result. The key is a digest of all that the verdict depends on."""

    def __init__(self, path: Path, *, resume: bool | None = None) -> None:
        """With `resume` left open, an unfinished batch goes on, and a finished one is judged afresh."""
        self._path = path
        self._lock = threading.Lock()
        lines = []
        with suppress(OSError):
            lines = path.read_bytes().split(b"\n")
        if resume is False or (resume is None and lines[-1:] == [_FINISHED]):
            lines = []
            with suppress(OSError):
                path.unlink()
        self._kept = {key: result for key, _, result in (line.partition(b" ") for line in lines)}

    @classmethod
    def in_cache(cls, *batch: object, resume: bool | None = None) -> "Journal":
        """`batch` is whatever tells this batch from others."""
        return cls(default_cache() / "batches" / content_key(*batch), resume=resume)

    def get(self, key: str) -> Result | None:
        try:
            return msgspec.json.decode(self._kept.pop(key.encode(), b""), type=Result)
        except (msgspec.DecodeError, ValueError):
            return None

    def add(self, key: str, result: Result) -> None:
        self._append(key.encode() + b" " + msgspec.json.encode(result))

    def finish(self) -> None:
        self._append(_FINISHED)
        with suppress(OSError):
            evict(self._path.parent, MAX_JOURNALS_BYTES)

    def _append(self, line: bytes) -> None:
        with self._lock, suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                # The line break goes first, since a kill may have cut the last line short.
                file.write(b"\n" + line)
