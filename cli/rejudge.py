"""`kerneljudge rejudge`"""

import time
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, server_option
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import plain, table_of
from kerneljudge.judge.text import say

POLL_SECONDS = 2
CHANGES_SHOWN = 50

number_argument = click.argument("number", type=click.IntRange(1))


@click.group("rejudge")
def command() -> None:
    """Judge ranked submissions again with the current versions (organizers)."""


@command.command()
@click.option("--reason", required=True, help="For the audit log.")
@click.option("--problem", type=slug_of, metavar="PROBLEM", help="Only those to this problem.")
@click.option("--contest", type=slug_of, metavar="SLUG", help="Only those in this contest.")
@click.option("--user", metavar="NAME", help="Only those of this user or team.")
@click.option("--outdated", is_flag=True, help="Only those that an earlier version of the problem judged.")
@click.option("--ended-too", is_flag=True, help="Also those in contests that have ended, whose grades may then change.")
@click.option("--wait/--no-wait", default=True, help="Wait until all are judged, and show what would change.")
@server_option
def start(
    reason: str,
    problem: str | None,
    contest: str | None,
    user: str | None,
    outdated: bool,
    ended_too: bool,
    wait: bool,
    server: str | None,
) -> None:
    """Start a rejudge. Nothing changes until you apply it."""
    client = Client(server).signed_in()
    selection = {"reason": reason, "problem": problem, "contest": contest, "user": user, "outdated": outdated}
    rejudge = client.call("POST", "rejudges", json=selection | {"spare_ended": not ended_too})
    console = Console(stderr=True)
    console.print(plain(f"{client.server}/manage/rejudges/{rejudge['id']}"), soft_wrap=True)
    with console.status("") as status:
        while wait and _is_running(rejudge):
            status.update(plain(f"{rejudge['judged']} / {rejudge['total']}"))
            time.sleep(POLL_SECONDS)
            rejudge = client.call("GET", "rejudges", rejudge["id"])
    _print(client, rejudge)


@command.command()
@number_argument
@server_option
def show(number: int, server: str | None) -> None:
    """Each result before and after, the changed verdicts first."""
    client = Client(server).signed_in()
    _print(client, client.call("GET", "rejudges", number))


@command.command()
@number_argument
@server_option
def apply(number: int, server: str | None) -> None:
    """Replace the earlier results with the new ones."""
    Client(server).signed_in().call("POST", "rejudges", number, "apply")
    click.echo(tell(say("The new results now count.")))


@command.command()
@number_argument
@server_option
def discard(number: int, server: str | None) -> None:
    """Keep the earlier results."""
    Client(server).signed_in().call("POST", "rejudges", number, "discard")
    click.echo(tell(say("The earlier results stay.")))


def _is_running(rejudge: dict[str, Any]) -> bool:
    return bool(rejudge["state"] == "open" and rejudge["judged"] < rejudge["total"])


def _outcome(verdict: str | None, speedup: float | None) -> str:
    return word(verdict or "–") + (f" {speedup:.2f}×" if speedup else "")


def _print(client: Client, rejudge: dict[str, Any]) -> None:
    console, number = Console(), rejudge["id"]
    table = table_of(say("Submission"), say("Problem"), say("Entrant"), say("Before"), say("After"))
    for each in client.call("GET", "rejudges", number, "changes", params={"per_page": CHANGES_SHOWN}):
        outcomes = (_outcome(each[f"verdict_{when}"], each[f"speedup_{when}"]) for when in ("before", "after"))
        table.add_row(*map(plain, (f"#{each['submission_id']}", each["problem"], each["user"], *outcomes)))
    console.print(table)
    counts = {"judged": rejudge["judged"], "total": rejudge["total"], "changed": rejudge["changed_verdicts"]}
    console.print(plain(say("Judged: $judged of $total. Changed verdicts: $changed.", **counts)))
    if ended := rejudge["ended_contests"]:
        text = say("Applying it may change the standings of contests that have ended: $names", names=", ".join(ended))
        console.print(plain(text, "yellow"))
    if rejudge["obsolete"]:
        console.print(plain(rejudge["obsolete"], "yellow"))
    elif _is_running(rejudge):
        console.print(plain(say("To look again: kerneljudge rejudge show $number", number=number)))
    elif rejudge["state"] == "open":
        console.print(plain(say("To use the new results: kerneljudge rejudge apply $number", number=number)))
