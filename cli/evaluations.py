"""`kerneljudge evaluations`"""

import json
import math

import click
import msgspec
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.client import Client, answer_as_json, python_client, server_option
from kerneljudge.cli.evaluate import print_evaluations
from kerneljudge.cli.writing import plain
from kerneljudge.judge.text import say

_batch = click.argument("batch_ids", metavar="BATCH...", type=click.IntRange(1), nargs=-1, required=True)


@click.group("evaluations")
def command() -> None:
    """Look at batches of evaluations, cancel them, or let an account send them."""


@command.command("list")
@click.option("--all", "of_everyone", is_flag=True, help="Everyone's (organizers).")
@answer_as_json
@server_option
def list_batches(of_everyone: bool, as_json: bool, server: str | None) -> None:
    """Your batches, the latest first."""
    with python_client(server) as client:
        batches = client.list_batches(own=not of_everyone)
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(batches)))
        return
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in (say("Batch"), say("Name"), say("Author"), say("Progress"), say("Kept until")):
        table.add_column(plain(heading))
    for each in batches:
        until = f"{each.expires_at.astimezone():%Y-%m-%d %H:%M}"
        table.add_row(*map(plain, (each.id, each.name, each.author, f"{each.ended}/{each.total}", until)))
    Console().print(table if batches else plain(say("There is no batch.")))


@command.command()
@_batch
@click.option("--wait", is_flag=True, help="First wait until all its items have ended.")
@click.option("--feedback", is_flag=True, help="Print each result as one bounded text, for a model.")
@click.option("--json", "as_json", is_flag=True, help="Print each evaluation as a JSON object on one line.")
@server_option
def show(batch_ids: tuple[int, ...], wait: bool, feedback: bool, as_json: bool, server: str | None) -> None:
    """The verdicts of batches, and one summary of them all."""
    evaluations = []
    with python_client(server) as client:
        for batch_id in dict.fromkeys(batch_ids):
            if wait:
                client.get_batch(batch_id, wait=math.inf)
            evaluations += client.evaluations_of(batch_id)
    print_evaluations(evaluations, is_batch=True, feedback=feedback, as_json=as_json)


@command.command()
@_batch
@server_option
def cancel(batch_ids: tuple[int, ...], server: str | None) -> None:
    """Cancel those items of batches that have not ended."""
    with python_client(server) as client:
        for batch in map(client.cancel_batch, batch_ids):
            count = sum(item.state == "cancelled" for item in batch.items)
            _say(say("Batch $id: $count of $total are cancelled.", id=batch.id, count=count, total=batch.total))


@command.command()
@click.argument("name")
@server_option
def allow(name: str, server: str | None) -> None:
    """Let an account send evaluations (organizers)."""
    Client(server).signed_in().call("PUT", "users", name, "may-evaluate")
    _say(say("$name may send evaluations.", name=name))


@command.command()
@click.argument("name")
@server_option
def disallow(name: str, server: str | None) -> None:
    """Take that back, and cancel the account's evaluations that have not ended (organizers)."""
    Client(server).signed_in().call("DELETE", "users", name, "may-evaluate")
    _say(say("$name may no longer send evaluations.", name=name))


def _say(sentence: object) -> None:
    click.echo(plain(sentence).plain)
