"""Text, times and verdicts, as every report shows them."""

import re
from datetime import datetime

from rich.table import Column, Table
from rich.text import Text

from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.judge.result import Verdict

# A submission's output could otherwise move the cursor and paint over its verdict.
CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    return Text(CONTROL.sub("", tell(text)), style=style)


def table_of(*headings: object) -> Table:
    return Table(*(Column(plain(heading)) for heading in headings), box=None, header_style="dim", pad_edge=False)


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def duration(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    if microseconds < 1000:
        return f"{microseconds:.1f} µs"
    return f"{microseconds / 1e3:.2f} ms" if microseconds < 1e6 else f"{microseconds / 1e6:.2f} s"


def verdict_text(verdict: Verdict) -> Text:
    return Text(word(verdict), "green" if verdict is Verdict.ACCEPTED else "red")
