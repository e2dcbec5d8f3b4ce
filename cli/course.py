"""`kerneljudge course`"""

import json
import re
import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli import grades
from kerneljudge.cli.arguments import deadline_of, moment_of, slug_of
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.saving import save
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import local_time, plain, table_of
from kerneljudge.judge.text import say

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_BAND = re.compile(rf"(?:accepted|{_NUMBER}(x|×|%|us|μs|ms|s))[=:]{_NUMBER}%?")
# The measure that each unit is of, and what one of it is in the API.
_UNITS = {"x": ("speedup", 1), "×": ("speedup", 1), "%": ("speed_of_light", 0.01)} | {
    unit: ("time_us", size) for unit, size in {"us": 1, "μs": 1, "ms": 1e3, "s": 1e6}.items()
}


@click.group("course")
def command() -> None:
    """Deadlines, extensions and grades in a contest."""


def _band(typed: str) -> dict[str, object]:
    # Chinese keyboards type wide digits and signs.
    found = _BAND.fullmatch("".join(unicodedata.normalize("NFKC", typed).lower().split()))
    if found is None:
        raise click.BadParameter(
            tell(say("$band is no band like accepted=60, 2x=80, 500us=90 or 70%=100.", band=typed))
        )
    threshold, unit, percent = found.groups()
    measure, size = _UNITS.get(unit, ("accepted", 0))
    return {"measure": measure, "threshold": round(float(threshold or 0) * size, 12), "share": float(percent) / 100}


@command.command("set")
@click.argument("slug", type=slug_of)
@click.argument("problems", type=slug_of, metavar="[PROBLEM]...", nargs=-1)
@click.option("--due", type=deadline_of, metavar="TIME", help="Such as 2030-05-01T23:59, in your zone.")
@click.option("--due-at-end", is_flag=True, help="Take the deadline away, so that the contest's end is the deadline.")
@click.option("--points", type=float, help="What a problem is worth.")
@click.option(
    "--band",
    "bands",
    type=_band,
    multiple=True,
    metavar="THRESHOLD=PERCENT",
    help="The percentage of the points for being accepted, a speedup, a time, or a share of the speed of light: "
    "accepted=60, 2x=80, 500us=90, 70%=100. Repeat it for each band. They replace the earlier ones.",
)
@click.option("--no-bands", is_flag=True, help="An accepted submission then earns all the points.")
@click.option("--late-days", type=int, help="For how many days after a deadline a submission is still graded.")
@click.option("--late-penalty", type=click.FloatRange(0, 100), metavar="PERCENT", help="Taken off for each late day.")
@click.option("--cap", type=click.IntRange(0), help="Ranked submissions for each entrant and problem. 0 is no cap.")
@click.option("--choose-final/--no-choose-final", default=None, help="Whether entrants may choose what counts.")
@server_option
def set_terms(
    slug: str,
    problems: tuple[str, ...],
    due: datetime | None,
    due_at_end: bool,
    points: float | None,
    bands: tuple[dict[str, object], ...],
    no_bands: bool,
    late_days: int | None,
    late_penalty: float | None,
    cap: int | None,
    choose_final: bool | None,
    server: str | None,
) -> None:
    """Set deadlines, bands, late days and the cap (organizers).

    The deadline, points and bands are for each PROBLEM, or for all if none is named. The rest is for the whole
    contest. What you do not give stays as it is.
    """
    if (due and due_at_end) or (bands and no_bands):
        raise click.UsageError(tell(say("Give only one of --due and --due-at-end, and of --band and --no-bands.")))
    client = Client(server).signed_in()
    plan = client.call("GET", "contests", slug)
    if plan["revision"] is None:
        raise Refused(say("Only an organizer may do this."))
    if unknown := set(problems) - {each["slug"] for each in plan["problems"]}:
        raise Refused(say("$problem is not in $contest.", problem=min(unknown), contest=slug))
    for_problems = _given(due_at=due and due.isoformat(), points=points, bands=bands or None)
    for_problems |= ({"due_at": None} if due_at_end else {}) | ({"bands": []} if no_bands else {})
    plan["problems"] = [
        each | for_problems if each["slug"] in problems or not problems else each for each in plan["problems"]
    ]
    penalty = 0 if late_days == 0 and late_penalty is None else late_penalty and late_penalty / 100
    plan |= _given(late_days=late_days, late_penalty=penalty, chooses_final=choose_final)
    if cap is not None:
        plan["max_submissions"] = cap or None
    grades.print_terms(client.call("PUT", "contests", slug, json=plan, headers={"If-Match": plan["revision"]}))


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


@command.command()
@click.argument("slug", type=slug_of)
@server_option
def show(slug: str, server: str | None) -> None:
    """The deadlines, bands, late days and cap that hold for everyone."""
    grades.print_terms(Client(server).call("GET", "contests", slug))


@command.command()
@click.argument("slug", type=slug_of)
@click.argument("name")
@click.option("--until", type=deadline_of, metavar="TIME", help="Such as 2030-05-01T23:59, in your zone.")
@click.option("--problem", type=slug_of, metavar="PROBLEM", help="The default is each one that is due earlier.")
@click.option("--reason", default="", help="Only organizers see it.")
@click.option("--revoke", is_flag=True, help="Take the extension back.")
@server_option
def extend(
    slug: str, name: str, until: datetime | None, problem: str | None, reason: str, revoke: bool, server: str | None
) -> None:
    """Give one entrant a later deadline (organizers).

    It also holds for what they have sent already, and it may reach past the contest's end.
    """
    if revoke == (until is not None):
        raise click.UsageError(tell(say("Give either --until or --revoke.")))
    client, path = Client(server).signed_in(), ("contests", slug, "entrants", name, "extension")
    if until:
        _print_extensions(
            client.call("PUT", *path, json={"due_at": until.isoformat(), "problem": problem, "reason": reason})
        )
    else:
        client.call("DELETE", *path, params=_given(problem=problem))
        _print_extensions(client.listed("contests", slug, "extensions"))


@command.command()
@click.argument("slug", type=slug_of)
@answer_as_json
@server_option
def extensions(slug: str, as_json: bool, server: str | None) -> None:
    """The extensions that have been granted (organizers)."""
    granted = Client(server).signed_in().listed("contests", slug, "extensions")
    if as_json:
        click.echo(json.dumps(granted))
    else:
        _print_extensions(granted)


def _print_extensions(granted: list[dict[str, Any]]) -> None:
    table = table_of(say("Entrant"), say("Problem"), say("Deadline"), say("Reason"))
    for each in granted:
        table.add_row(*map(plain, (each["user"], each["problem"], local_time(each["due_at"]), each["reason"])))
    Console().print(table if granted else plain(say("Nobody has an extension.")))


command.add_command(grades.command)


@command.command()
@click.argument("submission", type=click.IntRange(1))
@click.option("--undo", is_flag=True, help="Let your best submission count again.")
@server_option
def choose(submission: int, undo: bool, server: str | None) -> None:
    """Make a submission your final one, which counts in place of your best."""
    Client(server).signed_in().call("DELETE" if undo else "PUT", "submissions", submission, "final")
    if undo:
        click.echo(tell(say("Submission $id is not your final one.", id=submission)))
    else:
        click.echo(tell(say("Submission $id is your final one. If it is accepted, it counts.", id=submission)))


@command.command()
@click.argument("slug", type=slug_of)
@click.option("--problem", type=slug_of, metavar="PROBLEM", help="Only those to this problem.")
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), help="[default: SLUG-sources.zip]")
@server_option
def sources(slug: str, problem: str | None, to: Path | None, server: str | None) -> None:
    """Save all the sources that count, as one zip (organizers)."""
    to = to or Path(f"{'-'.join(filter(None, [slug, problem]))}-sources.zip")
    save(to, Client(server).signed_in().download("contests", slug, "sources.zip", params=_given(problem=problem)))
    click.echo(tell(say("Wrote $path.", path=to)))


@command.command()
@click.argument("slug", type=slug_of)
@click.argument("new_slug")
@click.option("--start", type=moment_of, metavar="TIME", required=True, help="Such as 2030-09-01T09:00, in your zone.")
@click.option("--title", default="", help="The default is the original's.")
@click.option("--zone", help="Such as Europe/Berlin. Deadlines then keep their hour across a change to summer time.")
@server_option
def copy(slug: str, new_slug: str, start: datetime, title: str, zone: str | None, server: str | None) -> None:
    """Copy a contest for next term (organizers).

    The copy has the same problems, rules and bands, and no entrants. Its end and deadlines move as far as its start.
    """
    client, wish = Client(server).signed_in(), {"new_slug": new_slug, "title": title, "zone": zone}
    made = client.call("POST", "contests", slug, "copy", json=wish | {"starts_at": start.isoformat()})
    Console(soft_wrap=True).print(plain(made["title"], "bold"), plain(f"{client.server}/contests/{made['slug']}"))
    grades.print_terms(made)
