"""`kerneljudge leaderboard`"""

import json
from collections.abc import Callable
from typing import Any

import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, answer_as_json, server_option
from kerneljudge.cli.report import duration, plain


@click.command("leaderboard")
@click.argument("problem", type=slug_of, required=False)
@click.option("--board", help="The default is the one with the most entries.")
@click.option("--contest", help="Only what counts in this contest. With no PROBLEM, its standings.")
@click.option("--sort", type=click.Choice(["speedup", "accuracy"]), default="speedup", show_default=True)
@click.option("--top", type=click.IntRange(1, 500), default=20, show_default=True, help="How many entries.")
@answer_as_json
@server_option
def command(
    problem: str | None, board: str | None, contest: str | None, sort: str, top: int, as_json: bool, server: str | None
) -> None:
    """Show the leaderboard of PROBLEM, or a contest's standings."""
    if problem:
        asked = {"board": board, "contest": contest, "sort": sort, "per_page": top}
        query = {name: value for name, value in asked.items() if value}
        client = Client(server)
        with client.naming_problem(problem):
            answer = client.call("GET", "problems", problem, "leaderboard", params=query)
    elif contest:
        answer = Client(server).call("GET", "contests", contest, "standings", params={"per_page": top})
    else:
        raise click.UsageError("Name a problem, or a contest with --contest.")
    if as_json:
        click.echo(json.dumps(answer))
        return
    console = Console()
    heading = [problem, answer["board"], contest] if problem else [contest, "final" if answer["final"] else None]
    console.print(plain(" · ".join(filter(None, [*heading, "frozen" if answer["frozen"] else None])), "bold"))
    console.print(_table(answer, _figures if problem else _scores) if answer["entries"] else "No entries yet.")
    if problem and answer["entries"]:
        remark = f"{answer['total']} in all. Speedups are against {duration(answer['reference_time_us'])}."
        console.print(plain(f"{remark} = marks a tie.", "dim"))


def _table(answer: dict[str, Any], columns: Callable[[dict[str, Any]], dict[str, str]]) -> Table:
    own, entries = answer["own"], answer["entries"]
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("Rank", justify="right")
    table.add_column("Entrant", overflow="fold")
    for heading in columns(entries[0]):
        table.add_column(heading, justify="right", no_wrap=True)
    for entry in entries + ([own] if own and own not in entries else []):
        rank = "=" * entry["tied"] + str(entry["rank"])
        table.add_row(rank, plain(entry["user"]), *columns(entry).values(), style="bold" if entry == own else None)
    return table


def _figures(entry: dict[str, Any]) -> dict[str, str]:
    low, high = entry["speedup_interval"]
    return {
        "Speedup": f"{entry['speedup']:.2f}×",
        "Interval": f"{low:.2f}–{high:.2f}",
        "Time": duration(entry["time_us"]),
        "Digits": "" if entry["accuracy"] is None else f"{entry['accuracy']:.1f}",
        "Of peak": "" if entry["speed_of_light"] is None else f"{entry['speed_of_light']:.0%}",
    }


def _scores(entry: dict[str, Any]) -> dict[str, str]:
    return {"Score": f"{entry['score']:g}", "Solved": str(entry["solved"])}
