"""Arguments as people really type them."""

import re
import shlex
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import click

from kerneljudge.cli.speaking import tell
from kerneljudge.judge.submission import SUFFIXES
from kerneljudge.judge.text import say


def slug_of(typed: str) -> str:
    """A slug, also as a shell completes the folder of that name, or as the address of one of its pages."""
    if page := re.match(r"https?://[^/]+/(?:problems|contests)/([^/?#]+)", typed):
        return unquote(page[1])
    return Path(typed).name or typed


def moment_of(typed: str) -> datetime:
    """In this machine's zone, unless it names another."""
    try:
        return datetime.fromisoformat(typed).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            tell(say("$time is no time like 2030-05-01T09:00, with or without +08:00.", time=typed))
        ) from None


def deadline_of(typed: str) -> datetime:
    """A date alone would be its first moment, and most people mean its last."""
    moment = moment_of(typed)
    if len(typed) <= len("2030-05-01"):
        raise click.BadParameter(tell(say("Give the hour too, as in ${date}T23:59.", date=moment.date())))
    return moment


def swapped(command: str, problem: str, submission: str) -> str | None:
    """Advice, if the first of the two can be a submission's file and the second cannot."""
    if Path(problem).suffix.lower() in SUFFIXES and Path(submission).suffix.lower() not in SUFFIXES:
        return tell(
            say("The problem comes first: $command", command=shlex.join(["kerneljudge", command, submission, problem]))
        )
    return None
