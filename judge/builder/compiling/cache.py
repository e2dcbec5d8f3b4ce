"""Compiler outputs on disk, by a digest of all that went into them. No sandbox can read or write these files."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

MAX_CACHE_BYTES = 2 << 30

_CHECKSUM_BYTES = hashlib.sha256().digest_size

T = TypeVar("T")


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerneljudge"


def content_key(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, order="deterministic")).hexdigest()


class Cache:
    """Safe to share between threads and processes. A cache that cannot be read or written only costs time.

    An entry begins with a checksum. A library with one wrong byte would crash, and that would be a verdict.
    """

    def __init__(self, folder: Path, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def get(self, key: str, kind: type[T]) -> T | None:
        try:
            entry = memoryview((self._folder / key).read_bytes())
            if entry[:_CHECKSUM_BYTES] != _checksum(key, content := entry[_CHECKSUM_BYTES:]):
                return None
            value = msgspec.msgpack.decode(content, type=kind)
            os.utime(self._folder / key)
        except (OSError, msgspec.DecodeError):
            return None
        return value

    def put(self, key: str, value: object) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                content = msgspec.msgpack.encode(value)
                file.writelines([_checksum(key, content), content])
            Path(file.name).replace(self._folder / key)
        with contextlib.suppress(OSError):
            evict(self._folder, self._max_bytes)


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    """It covers the key, so that a whole entry under another's name fails too."""
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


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
