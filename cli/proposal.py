"""`kerneljudge proposal`"""

import json
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.problem_report import print_report
from kerneljudge.cli.report import print_result
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import plain, table_of
from kerneljudge.judge.result import Result
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.report import ProblemReport

STATES = {
    "checking": say("being checked"),
    "failed": say("failed its check"),
    "in_review": say("in review"),
    "changes_requested": say("changes requested"),
    "accepted": say("accepted as a problem"),
    "rejected": say("rejected"),
    "withdrawn": say("withdrawn"),
}
DECISIONS = {"accept": "accepted", "changes": "changes_requested", "reject": "rejected"}

number_argument = click.argument("number", metavar="ID", type=int)
counts_option = click.option(
    "--count/--no-count", "counts", default=None, help="Overrule the rule that a repeat does not count."
)
points_option = click.option("--points", type=float, help="They break ties between equal numbers of accepted problems.")


@click.group("proposal")
def command() -> None:
    """Follow and review the problems that `propose` has sent."""


@command.command("list")
@click.option(
    "--state", type=click.Choice(list(STATES)), metavar="STATE", help="Only those in one state, such as in_review."
)
@answer_as_json
@server_option
def list_proposals(state: str | None, as_json: bool, server: str | None) -> None:
    """Your proposals, or for an organizer everybody's."""
    listed = [each for each in Client(server).signed_in().listed("contributions") if state in (None, each["state"])]
    if as_json:
        click.echo(json.dumps(listed))
        return
    table = table_of("ID", say("Slug"), say("Entrant"), say("Contest"), say("State"), say("Review points"))
    for each in listed:
        cells = each["id"], each["slug"], each["user"], each["contest"] or "", STATES[each["state"]], _points(each)
        table.add_row(*map(plain, cells))
    Console().print(table if listed else plain(say("No proposals here")))


@command.command()
@number_argument
@answer_as_json
@server_option
def show(number: int, as_json: bool, server: str | None) -> None:
    """A proposal's check, the problems like it, and its review."""
    client = Client(server).signed_in()
    proposal = client.call("GET", "contributions", number)
    if as_json:
        click.echo(json.dumps(proposal))
    else:
        print_proposal(client, proposal)


@command.command()
@number_argument
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="The default is ID.zip.")
@server_option
def download(number: int, to: Path | None, server: str | None) -> None:
    """Save a proposal's problem and attachments as a zip."""
    content, to = Client(server).signed_in().download("contributions", number, "zip"), to or Path(f"{number}.zip")
    try:
        to.write_bytes(content)
    except OSError as error:
        raise Refused(say("$path cannot be written: $reason.", path=to, reason=error.strerror)) from None
    click.echo(tell(say("Wrote $path.", path=to)))


@command.command()
@number_argument
@click.argument("text")
@server_option
def comment(number: int, text: str, server: str | None) -> None:
    """Write to a proposal's author or reviewer."""
    _change(server, "POST", number, "comments", text=text)


@command.command()
@number_argument
@server_option
def withdraw(number: int, server: str | None) -> None:
    """Take your proposal back."""
    _change(server, "POST", number, "withdraw")


@command.command()
@number_argument
@click.argument("decision", type=click.Choice(list(DECISIONS)))
@click.argument("text", default="")
@points_option
@counts_option
@click.option("--slug", help="In place of the one that its author wished.")
@click.option("--publish/--no-publish", default=True, help="Whether everyone sees the accepted problem.")
@click.option("--version", type=int, help="The version that you have read. A newer one is then not decided unseen.")
@server_option
def review(number: int, decision: str, server: str | None, **choices: object) -> None:
    """Accept a proposal, ask for changes, or reject it (organizers).

    TEXT tells its author why, and is needed unless you accept.
    """
    _change(server, "POST", number, "review", decision=DECISIONS[decision], **choices)


@command.command()
@number_argument
@points_option
@counts_option
@server_option
def score(number: int, server: str | None, **choices: object) -> None:
    """Correct the points of an accepted proposal, or whether it counts (organizers)."""
    _change(server, "PATCH", number, **choices)


def _change(server: str | None, method: str, *path: object, **fields: object) -> None:
    client, body = Client(server).signed_in(), {name: value for name, value in fields.items() if value is not None}
    _print_state(client, client.call(method, "contributions", *path, json=body))


def print_proposal(client: Client, proposal: dict[str, Any]) -> None:
    console, version, solution = Console(soft_wrap=True), proposal["version"], proposal["solution"]
    if version["report"]:
        print_report(ProblemReport.from_dict(version["report"] | {"problem": proposal["slug"]}))
    elif version["check_failure"]:
        console.print(plain(version["check_failure"], "red"))
    if solution["result"]:
        print_result(Result.from_dict(solution["result"] | {"problem": solution["filename"]}))
    console.print()
    if proposal["attachments"]:
        console.print(plain(say("Kept with it: $names", names=", ".join(proposal["attachments"]))))
    for twin in proposal["twins"]:
        console.print(plain(tell(*twin["sentences"]), "yellow" if twin["repeated"] else ""))
    for each in proposal["comments"]:
        decided = f" ({tell(STATES[each['decision']])})" if each["decision"] else ""
        console.print(plain(f"{each['author']}{decided}:", "dim"), plain(each["text"]))
    _print_state(client, proposal)


def _print_state(client: Client, proposal: dict[str, Any]) -> None:
    console, version = Console(soft_wrap=True), say("version $number", number=proposal["version"]["number"])
    points = say("$n points", n=_points(proposal)) if proposal["counts"] else None
    facts = f"#{proposal['id']} {proposal['slug']}", version, proposal["contest"], STATES[proposal["state"]], points
    console.print(plain(" · ".join(map(tell, filter(None, facts))), "bold"))
    for notice in proposal["notices"]:
        console.print(plain(notice, "yellow"))
    console.print(plain(f"{client.server}/contributions/{proposal['id']}", "dim"))


def _points(proposal: dict[str, Any]) -> object:
    if proposal["counts"] is None:
        return ""
    return f"{proposal['points']:g}" if proposal["counts"] else say("Does not count")
