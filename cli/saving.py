"""What a server has sent, as a file."""

from pathlib import Path

from kerneljudge.cli.client import Refused
from kerneljudge.judge.text import say


def save(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise Refused(say("$path cannot be written: $reason.", path=path, reason=error.strerror)) from None
