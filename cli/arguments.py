"""Arguments as people really type them."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from kerneljudge.cli.speaking import tell
from kerneljudge.judge.submission import SUFFIXES
from kerneljudge.judge.text import say


def slug_of(typed: str) -> str:
    """A slug, also as a shell completes the folder of that name, or as the address of one of its pages."""
    if page := re.match(r"https?://[^/]+/(?:problems|contests)/([^/?#]+)", typed):
        return unquote(page[1])
    return Path(typed).name or typed


def swapped(command: str, problem: str, submission: str) -> str | None:
    """Advice, if the first of the two can be a submission's file and the second cannot."""
    if Path(problem).suffix.lower() in SUFFIXES and Path(submission).suffix.lower() not in SUFFIXES:
        return tell(
            say("The problem comes first: $command", command=shlex.join(["kerneljudge", command, submission, problem]))
        )
    return None
