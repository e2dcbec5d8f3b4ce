"""`kerneljudge evaluate`"""

import json
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import click
import msgspec
from rich.console import Console

from kerneljudge import client as api
from kerneljudge.cli.batch_report import print_summary, verdict_line
from kerneljudge.cli.client import Refused, python_client, server_option
from kerneljudge.cli.options import job_options
from kerneljudge.cli.report import REJECTED, exit_status, print_result
from kerneljudge.cli.writing import plain
from kerneljudge.judge.batch import Pair, Pairing, find_pairs, samples_of
from kerneljudge.judge.files import FileError, read_file, text_of
from kerneljudge.judge.options import Options
from kerneljudge.judge.problem import ProblemError
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command("evaluate")
@click.argument("reference", type=_EXISTING)
@click.argument("source", type=_EXISTING, required=False)
@click.option("--board", help="Such as h100-sxm or cpu. The default is a GPU, if the site has one.")
@click.option(
    "--mode", type=click.Choice([mode.value for mode in Mode]), default=Mode.BENCHMARK.value, show_default=True
)
@job_options
@click.option("--feedback", is_flag=True, help="Print each result as one bounded text, for a model.")
@click.option("--json", "as_json", is_flag=True, help="Print each evaluation as a JSON object on one line.")
@server_option
def command(
    reference: Path,
    source: Path | None,
    board: str | None,
    mode: str,
    options: Options,
    feedback: bool,
    as_json: bool,
    server: str | None,
) -> None:
    """Have a server judge SOURCE against your own REFERENCE.

    Each is a file, or a folder of many, which are paired as by `judge`. It is for organizers and for accounts that
    they allow, and reaches no leaderboard.

    Exit status: 0 all accepted, 1 one rejected or cancelled, 2 refused or wrong usage, 3 the server's fault.
    """
    pairing, text = _pairing(reference, source), cache(_text)
    candidates = [
        api.Candidate(
            **vars(options),
            reference=text(pair.problem),
            source=text(pair.submission),
            filename=pair.submission.name,
            name=click.format_filename(pair.submission)[-200:],
            board=board,
            mode=Mode(mode),
        )
        for pair in pairing.pairs
    ]
    is_batch, errors = reference.is_dir() or bool(source and source.is_dir()), Console(stderr=True, soft_wrap=True)
    for each in pairing.unpaired:
        skipped = say("$file is not judged. $reason", file=each.submission, reason=each.reason)
        errors.print(plain(skipped, "yellow"))
    with python_client(server) as client:
        if is_batch:
            name = click.format_filename((source or reference).resolve().name)[:200]
            evaluations = _evaluate_all(client, candidates, name, errors)
        else:
            evaluations = [_evaluate(client, candidates[0], errors)]
    print_evaluations(evaluations, is_batch=is_batch, feedback=feedback, as_json=as_json)
    sys.exit(max([Refused.exit_code * bool(pairing.unpaired), *map(status_of, evaluations)]))


def status_of(evaluation: api.Evaluation) -> int:
    return exit_status(evaluation.result) if evaluation.result else REJECTED


def print_evaluations(evaluations: Sequence[api.Evaluation], *, is_batch: bool, feedback: bool, as_json: bool) -> None:
    console = Console()
    for number, each in enumerate(evaluations, 1):
        if as_json:
            click.echo(json.dumps(msgspec.to_builtins(each)))
        elif feedback:
            click.echo(plain(f"{each.name}\n" * is_batch + (each.feedback or each.state) + "\n" * is_batch).plain)
        elif not each.result:
            console.print(plain(state_in_words(each.state), "yellow"), plain(each.name), soft_wrap=True)
        elif is_batch:
            line = verdict_line(each.result, number, len(evaluations), each.name or f"#{each.id}", None)
            console.print(line, soft_wrap=True)
        else:
            print_result(each.result, console)
    if is_batch and as_json:
        click.echo(json.dumps({"summary": msgspec.to_builtins(api.summary_of(evaluations))}))
    elif is_batch:
        print_summary(api.summary_of(evaluations))


def state_in_words(state: str) -> object:
    words = {"queued": say("Queued"), "building": say("Building"), "running": say("Running")}
    return words.get(state) or say("Cancelled")


def _pairing(reference: Path, source: Path | None) -> Pairing:
    """One file that is both reference and source is as KernelBench's generators write it."""
    if reference.is_file() and not (source and source.is_dir()):
        return Pairing((Pair(reference, source or reference),), (), ())
    try:
        pairing = samples_of(reference, source) if source and reference.is_file() else find_pairs(reference, source)
    except ProblemError as error:
        raise Refused(error) from None
    if not (pairing.pairs or pairing.unpaired):
        raise Refused(say("There is no submission in $folder.", folder=source or reference))
    return pairing


def _text(path: Path) -> str:
    if path.is_dir():
        raise Refused(say("$folder has a manifest. The reference of an evaluation is one Python file.", folder=path))
    try:
        return text_of(read_file(path))
    except FileError as error:
        raise Refused(error) from None


def _evaluate(client: api.Client, candidate: api.Candidate, errors: Console) -> api.Evaluation:
    evaluation, said = client.send(candidate), None
    try:
        while not (evaluation := client.get(evaluation.id, wait=5)).has_ended:
            if (line := evaluation.notice or evaluation.progress or state_in_words(evaluation.state)) != said:
                errors.print(plain(said := line))
    except KeyboardInterrupt:
        client.retry_seconds = 0
        client.cancel(evaluation.id)
        raise
    return evaluation


def _evaluate_all(
    client: api.Client, candidates: Sequence[api.Candidate], name: str, errors: Console
) -> list[api.Evaluation]:
    batches: dict[int, api.EvaluationBatch] = {}

    def show(batch: api.EvaluationBatch, update: Callable[[object], None]) -> None:
        if batch.id not in batches:
            errors.print(plain(say("Sent $count as batch $id.", count=batch.total, id=batch.id)))
        before, batches[batch.id] = batches.get(batch.id), batch
        if before and before.ended != batch.ended:
            ended = sum(each.ended for each in batches.values())
            update(say("$ended of $total have ended.", ended=ended, total=len(candidates)))

    try:
        with errors.status(plain(state_in_words("queued"))) as status:
            write = status.update if errors.is_terminal else errors.print
            return client.evaluate_all(
                candidates, name=name, progress=lambda batch: show(batch, lambda line: write(plain(line)))
            )
    except KeyboardInterrupt:
        errors.print(plain(say("What was sent goes on. `kerneljudge evaluations` shows or cancels it.")))
        raise
