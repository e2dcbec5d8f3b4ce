"""Compiler outputs on disk, by a digest of all that went into them. No sandbox can read or write these files."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

MAX_CACHE_BYTES = 2 << 30

T = TypeVar("T")


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerneljudge"


def content_key(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, order="deterministic")).hexdigest()


class Cache:
    """Safe to share between threads and processes. A cache that cannot be read or written only costs time."""

    def __init__(self, folder: Path, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def get(self, key: str, kind: type[T]) -> T | None:
        try:
            value = msgspec.msgpack.decode((self._folder / key).read_bytes(), type=kind)
            os.utime(self._folder / key)
        except (OSError, msgspec.DecodeError):
            return None
        return value

    def put(self, key: str, value: object) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(msgspec.msgpack.encode(value))
            Path(file.name).replace(self._folder / key)
        with contextlib.suppress(OSError):
            evict(self._folder, self._max_bytes)


def evict(folder: Path, max_bytes: int) -> None:
    """Remove the files that were used longest ago until the rest fit."""
    entries = []
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > max_bytes:
            Path(path).unlink(missing_ok=True)
