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
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import table_of
from kerneljudge.judge.text import say


@click.command("leaderboard")
@click.argument("problem", type=slug_of, required=False)
@click.option("--board", help="The default is the one with the most entries.")
@click.option("--contest", help="Only what counts in this contest. With no PROBLEM, its standings.")
@click.option("--sort", type=click.Choice(["speedup", "accuracy"]), default="speedup", show_default=True)
@click.option("--top", type=click.IntRange(1, 500), default=20, show_default=True, help="How many entries.")
@click.option("--contributors", is_flag=True, help="Rank everyone by the problems that they have contributed.")
@answer_as_json
@server_option
def command(
    problem: str | None,
    board: str | None,
    contest: str | None,
    sort: str,
    top: int,
    as_json: bool,
    server: str | None,
    contributors: bool = False,
) -> None:
    """Show the leaderboard of PROBLEM, or a contest's standings."""
    if contributors:
        if problem or contest:
            raise click.UsageError(tell(say("--contributors ranks the whole site. Name no problem and no contest.")))
        _print_contributors(Client(server).call("GET", "contributors", params={"per_page": top}), as_json)
        return
    if problem:
        asked = {"board": board, "contest": contest, "sort": sort, "per_page": top}
        query = {name: value for name, value in asked.items() if value}
        client = Client(server)
        with client.naming_problem(problem):
            answer = client.call("GET", "problems", problem, "leaderboard", params=query)
    elif contest:
        answer = Client(server).call("GET", "contests", contest, "standings", params={"per_page": top})
    else:
        raise click.UsageError(tell(say("Name a problem, or a contest with --contest.")))
    if as_json:
        click.echo(json.dumps(answer))
        return
    console = Console()
    heading = [problem, answer["board"], contest] if problem else [contest, word("final") if answer["final"] else None]
    console.print(plain(" · ".join(filter(None, [*heading, word("frozen") if answer["frozen"] else None])), "bold"))
    columns = _figures if problem else _credits if answer["rule"] == "contributions" else _scores
    if answer.get("shown") == "own_row":
        console.print(plain(say("In this contest each entrant sees only their own row."), "dim"))
    console.print(_table(answer, columns) if answer["entries"] else plain(say("No entries yet.")))
    if problem and answer["entries"]:
        remark = say(
            "$total in all. Speedups are against $time. = marks a tie.",
            total=answer["total"],
            time=duration(answer["reference_time_us"]),
        )
        console.print(plain(remark, "dim"))


def _print_contributors(entries: list[Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(entries))
    else:
        Console().print(
            _table({"own": None, "entries": entries}, _credits) if entries else plain(say("No entries yet."))
        )


def _table(answer: dict[str, Any], columns: Callable[[dict[str, Any]], dict[str, str]]) -> Table:
    own, entries = answer["own"], answer["entries"]
    table = table_of()
    table.add_column(plain(say("Rank")), justify="right")
    table.add_column(plain(say("Entrant")), overflow="fold")
    for heading in columns(entries[0]):
        table.add_column(heading, justify="right", no_wrap=True)
    for entry in entries + ([own] if own and own not in entries else []):
        rank = "=" * entry["tied"] + str(entry["rank"])
        table.add_row(rank, plain(entry["user"]), *columns(entry).values(), style="bold" if entry == own else None)
    return table


def _figures(entry: dict[str, Any]) -> dict[str, str]:
    low, high = entry["speedup_interval"]
    return {
        tell(say("Speedup")): f"{entry['speedup']:.2f}×",
        tell(say("Interval")): f"{low:.2f}–{high:.2f}",
        tell(say("Time")): duration(entry["time_us"]),
        tell(say("Digits")): "" if entry["accuracy"] is None else f"{entry['accuracy']:.1f}",
        tell(say("Of peak")): "" if entry["speed_of_light"] is None else f"{entry['speed_of_light']:.0%}",
    }


def _credits(entry: dict[str, Any]) -> dict[str, str]:
    points = f"{entry.get('review_points', 0):g}"
    return {tell(say("Problems")): str(entry["contributions"]), tell(say("Review points")): points}


def _scores(entry: dict[str, Any]) -> dict[str, str]:
    return {tell(say("Score")): f"{entry['score']:g}", tell(say("Solved")): str(entry["solved"])}
