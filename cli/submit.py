"""`kerneljudge submit`"""

import json
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of, swapped
from kerneljudge.cli.client import Client, Forbidden, Refused, Unreachable, server_option
from kerneljudge.cli.report import REJECTED, exit_status, plain, print_result
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.judge.result import Mode, Result
from kerneljudge.judge.submission import Submission, SubmissionError
from kerneljudge.judge.text import Text, say

ENDED = ("finished", "cancelled")
# Seconds between tries. Following a submission outlasts a restart of the server.
PAUSES_TO_SEND = (0.5, 1)
PAUSES_TO_FOLLOW = (1, 2, 4, 8, 15, 30, 30, 30)

Answer = TypeVar("Answer")

result_as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object, as `judge --json` does."
)


@click.command("submit")
@click.argument("problem")
@click.argument("submission")
@click.option("--board", help="Such as h100-sxm or cpu. The default is the problem's first.")
@click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.RANKED.value,
    show_default=True,
    help="Only ranked reaches the leaderboard.",
)
@click.option("--wait/--no-wait", default=True, help="Follow it to its verdict, or only print its id for `result`.")
@result_as_json
@server_option
def command(
    problem: str, submission: str, board: str | None, mode: str, wait: bool, as_json: bool, server: str | None
) -> None:
    """Send SUBMISSION to a server's PROBLEM, and follow it to its verdict.

    SUBMISSION is a .py, .cu or .cpp file, a zip or a folder. PROBLEM is a slug.

    Exit status: 0 accepted, 1 rejected or cancelled, 2 refused or wrong usage, 3 the server's fault.
    """
    if advice := swapped("submit", problem, submission):
        raise Refused(advice)
    try:
        source = Submission.read(submission)
    except SubmissionError as error:
        raise Refused(error) from None
    client = Client(server).signed_in()
    problem = slug_of(problem)
    request = {
        "files": {"file": (source.name, source.content)},
        "data": {"mode": mode} | ({"board": board} if board else {}),
        # So that a second try never makes a second submission.
        "headers": {"Idempotency-Key": str(uuid.uuid4())},
    }
    try:
        with client.naming_problem(problem):
            sent = _retrying(lambda: client.call("POST", "problems", problem, "submissions", **request), PAUSES_TO_SEND)
    except Forbidden as refusal:
        raise Forbidden(refusal.message, _how_to_register(client, problem)) from None
    if notice := sent.get("notice"):
        Console(stderr=True, soft_wrap=True).print(plain(notice))
    if (left := sent.get("submissions_left")) is not None:
        click.echo(tell(say("Ranked submissions left: $count.", count=left)), err=True)
    if not wait:
        click.echo(json.dumps({"id": sent["id"]}) if as_json else sent["id"])
        return
    follow_to_verdict(client, sent, as_json)


def _how_to_register(client: Client, problem: str) -> Text | None:
    slug = client.call("GET", "problems", problem)["contest"]
    contest = client.call("GET", "contests", slug) if slug else None
    may_register = contest and contest["admission"] == "open" and not contest["registered_as"]
    return say("Run `kerneljudge contest register $slug`.", slug=slug) if may_register else None


def follow_to_verdict(client: Client, submission: dict[str, Any], as_json: bool) -> NoReturn:
    ended = _follow(client, submission)
    if ended["result"] is None:
        click.echo(tell(say("The submission was cancelled.")), err=True)
        sys.exit(REJECTED)
    result = Result.from_dict(ended["result"])
    if as_json:
        click.echo(json.dumps(ended["result"]))
    else:
        print_result(result)
    sys.exit(exit_status(result))


def _follow(client: Client, receipt: dict[str, Any]) -> dict[str, Any]:
    submission = receipt | {"state": "queued"}
    console = Console(stderr=True, soft_wrap=True)
    page = f"{client.server}/submissions/{submission['id']}"
    console.print(plain(say("Submitted to $board: $page", board=submission["board"], page=page)))
    said = ""

    def listen() -> None:
        nonlocal submission, said
        for submission in client.events("submissions", submission["id"], "events"):  # noqa: B020
            if submission["state"] not in ENDED and (line := _progress(submission)) != said:
                said = line
                if console.is_terminal:
                    status.update(plain(line))
                else:
                    console.print(plain(line))

    try:
        with console.status(word("queued").capitalize()) as status:
            while submission["state"] not in ENDED:
                _retrying(listen, PAUSES_TO_FOLLOW)
    except KeyboardInterrupt:
        console.print(plain(say("It is still being judged: kerneljudge result $id", id=submission["id"])))
        raise
    return submission


def _progress(submission: dict[str, Any]) -> str:
    if told := submission["notice"] or submission["progress"]:
        return tell(told)
    if submission["place"] is None:
        return word(submission["state"]).capitalize()
    place, wait = submission["place"], submission["expected_wait_seconds"]
    if wait and wait >= 1:
        return tell(say("Queued at place $place, about $seconds s to wait", place=place, seconds=f"{wait:.0f}"))
    return tell(say("Queued at place $place", place=place))


def _retrying(attempt: Callable[[], Answer], pauses: tuple[float, ...]) -> Answer:
    for pause in pauses:
        try:
            return attempt()
        except Unreachable:
            time.sleep(pause)
    return attempt()
