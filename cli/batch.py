"""`kerneljudge judge` over a folder of pairs."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from kerneljudge.cli.batch_report import print_summary, verdict_line
from kerneljudge.cli.report import exit_status
from kerneljudge.cli.writing import plain
from kerneljudge.judge import feedback
from kerneljudge.judge.batch import Judged, Pair, Pairing, summarize
from kerneljudge.judge.batch.running import Status
from kerneljudge.judge.text import Text, say

UNPAIRED_STATUS = 2
# Between two lines of progress in a log.
LOG_SECONDS = 15.0


def run_batch(pairing: Pairing, judge: Callable[[Pair], Judged], *, as_json: bool) -> int:
    return report_batch(pairing, map(judge, pairing.pairs), as_json=as_json)


def report_batch(pairing: Pairing, verdicts: Iterable[Judged], *, as_json: bool, with_feedback: bool = False) -> int:
    """Writes each verdict as it comes, and gives the exit status."""
    console = Console()
    for each in pairing.unpaired:
        warn(say("$file is not judged. $reason", file=_shown(each.submission), reason=each.reason))
    judged: list[Judged] = []
    for verdict in verdicts:
        judged.append(verdict)
        result, problem, submission = verdict.result, _shown(verdict.pair.problem), _shown(verdict.pair.submission)
        if as_json:
            line = {"problem_path": problem, "submission_path": submission} | result.to_dict()
            click.echo(json.dumps(line | ({"feedback": feedback(result)} if with_feedback else {})))
            continue
        other = problem if problem != submission else None
        console.print(verdict_line(result, len(judged), len(pairing.pairs), submission, other), soft_wrap=True)
        if with_feedback:
            console.print(plain(feedback(result) + "\n"), soft_wrap=True)
    summary = summarize(judged, pairing)
    if as_json:
        click.echo(json.dumps({"summary": asdict(summary)}))
    else:
        print_summary(summary)
    return max([UNPAIRED_STATUS * bool(pairing.unpaired), *(exit_status(each.result) for each in judged)])


def warn(text: Text) -> None:
    Console(stderr=True).print(plain(text, "yellow"), soft_wrap=True)


class BatchProgress:
    """On standard error: a bar in a terminal, and a line now and then elsewhere."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._began = self._logged_at = time.monotonic()
        # Drawn only when there is news, since drawing shares this process with the `cpu` board's clock.
        self._bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._resumed = 0

    def __call__(self, status: Status) -> None:
        self._resumed = status.resumed
        if self._console.is_terminal:
            self._bar.update(self._task, total=status.total, completed=status.judged, description=self._line(status))
            self._bar.start()
            self._bar.refresh()
        elif time.monotonic() - self._logged_at >= LOG_SECONDS:
            self._logged_at = time.monotonic()
            self._console.print(plain(self._line(status)), soft_wrap=True)

    @contextmanager
    def over(self, verdicts: Iterable[Judged]) -> Iterator[Iterator[Judged]]:
        """The same verdicts, with the bar taken away while each is written."""

        def making_way() -> Iterator[Judged]:
            for verdict in verdicts:
                self._hide()
                yield verdict
            self._hide()
            if self._resumed:
                warn(
                    say("Verdicts kept from an earlier run: $count. --no-resume judges all anew.", count=self._resumed)
                )

        try:
            yield making_way()
        except KeyboardInterrupt:
            self._hide()
            warn(say("Run the same command again to resume."))
            raise
        finally:
            self._hide()

    def _hide(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _line(self, status: Status) -> str:
        text = say(
            "$judged of $total judged, $building building, $running running",
            judged=status.judged,
            total=status.total,
            building=status.building,
            running=status.running,
        )
        if (new := status.judged - status.resumed) and status.judged < status.total:
            seconds = (time.monotonic() - self._began) / new * (status.total - status.judged)
            text = say("$progress, about $time left", progress=text, time=timedelta(seconds=round(seconds)))
        return plain(text).plain


def _shown(path: os.PathLike[str]) -> str:
    return click.format_filename(path)
