"""`kerneljudge course grades`, and the terms by which they are given."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.saving import save
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import duration, local_time, plain, table_of
from kerneljudge.judge.text import say


@click.command("grades")
@click.argument("slug", type=slug_of)
@click.option(
    "--to",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save everyone's, with their student numbers, as an .xlsx, .csv or .json file (organizers).",
)
@answer_as_json
@server_option
def command(slug: str, to: Path | None, as_json: bool, server: str | None) -> None:
    """Your grades, deadlines and submissions left. An organizer gets everyone's grades."""
    if to and to.suffix.lower() not in (".xlsx", ".csv", ".json"):
        raise click.BadParameter(tell(say("Name an .xlsx, a .csv or a .json file.")), param_hint="'--to'")
    client, console = Client(server).signed_in(), Console()
    book = client.call("GET", "contests", slug, "grades", params={"per_page": 1})
    if to:
        save(to, client.download("contests", slug, f"grades{to.suffix.lower()}"))
        click.echo(tell(say("Wrote $path.", path=to)))
    else:
        book = json.loads(client.download("contests", slug, "grades.json")) if book["entries"] else book
        if as_json:
            click.echo(json.dumps(book))
            return
        if not (book["entries"] or book["own"]):
            raise Refused(say("There are no grades for you to see in $slug.", slug=slug))
        console.print(_everyone(book) if book["entries"] else _own(book))
    for column in book["columns"]:
        if column["lacks_speed_of_light"]:
            text = say(
                "$problem has a band on the speed of light, but its results have no such figure, so they cannot reach "
                "that band. The problem must state how many bytes a call moves.",
                problem=column["problem"],
            )
            console.print(plain(text, "yellow"))
    if not book["final"]:
        console.print(plain(say("These grades can still change.")))


def print_terms(contest: dict[str, Any]) -> None:
    console, table = Console(), table_of(say("Problem"), say("Deadline"), say("Points"), say("Bands"))
    for each in contest["problems"]:
        due, bands = local_time(each["due_at"] or contest["ends_at"]), " ".join(map(_written, each["bands"]))
        table.add_row(*map(plain, (each["slug"], due, f"{each['points']:g}", bands)))
    none = say("Its problems are hidden until the start.") if contest["phase"] == "upcoming" else say("No problems.")
    console.print(table if table.row_count else plain(none))
    if days := contest["late_days"]:
        percent = f"{contest['late_penalty'] * 100:g}"
        console.print(plain(say("Late days: $days, with $percent% off for each.", days=days, percent=percent)))
    if cap := contest["max_submissions"]:
        console.print(plain(say("Ranked submissions to each problem: at most $cap.", cap=cap)))
    if contest["chooses_final"]:
        console.print(plain(say("Entrants may choose their final submission: kerneljudge course choose ID")))


def _written(band: dict[str, Any]) -> str:
    """As `--band` takes it."""
    threshold = band["threshold"]
    units = {"speedup": f"{threshold:g}x", "time_us": f"{threshold:.12g}us", "speed_of_light": f"{threshold * 100:g}%"}
    return f"{units.get(band['measure'], 'accepted')}={band['share'] * 100:g}"


def _everyone(book: dict[str, Any]) -> object:
    table = table_of(
        say("Student number"), say("Entrant"), say("Total"), *(each["problem"] for each in book["columns"])
    )
    for report in book["entries"]:
        total = say("Disqualified") if report["disqualified"] else f"{report['total']:g}"
        points = [f"{grade['points']:g}" if grade["graded"] else "–" for grade in report["grades"]]
        for student in report["students"]:
            table.add_row(*map(plain, (student["number"] or "", student["name"] or student["user"], total, *points)))
    return table


def _own(book: dict[str, Any]) -> object:
    table = table_of(say("Problem"), say("Grade"), say("Graded submission"), say("Deadline"), "")
    for column, grade in zip(book["columns"], book["own"]["grades"], strict=True):
        graded, notes = grade["graded"], []
        if graded and graded["days_late"]:
            notes.append(say("Late: $percent% off.", percent=f"{graded['penalty'] * 100:g}"))
        if grade["chosen_submission_id"]:
            notes.append(say("You chose #$id.", id=grade["chosen_submission_id"]))
        if grade["extended"]:
            notes.append(say("You have an extension."))
        if grade["submissions_left"] is not None and datetime.fromisoformat(grade["closes_at"]) > datetime.now(UTC):
            notes.append(say("Ranked submissions left: $count.", count=grade["submissions_left"]))
        run = f"#{graded['submission_id']} {duration(graded['time_us'])} {graded['speedup']:.2f}×" if graded else "–"
        points = f"{grade['points']:g} / {column['points']:g}"
        table.add_row(*map(plain, (grade["problem"], points, run, local_time(grade["due_at"]), tell(*notes))))
    most = sum(column["points"] for column in book["columns"])
    table.add_row(plain(say("Total"), "bold"), plain(f"{book['own']['total']:g} / {most:g}", "bold"))
    return table
