"""`kerneljudge contest`"""

import json
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import moment_of, slug_of
from kerneljudge.cli.class_list import import_class_list
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.report import plain
from kerneljudge.cli.saving import save
from kerneljudge.cli.speaking import language, tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import local_time, table_of
from kerneljudge.judge.text import say

POLL_SECONDS = 2
MAX_HOURS = 24 * 3650
RULES = ("points", "geometric_mean", "solved", "contributions")
STANDINGS = {
    "names": say("The standings show names."),
    "pseudonyms": say("Entrants appear under pseudonyms."),
    "own_row": say("In this contest each entrant sees only their own row."),
}


@click.group("contest", commands=[import_class_list])
def command() -> None:
    """Take part in a server's contests, or run one."""


@command.command("list")
@answer_as_json
@server_option
def list_contests(as_json: bool, server: str | None) -> None:
    """The contests, the latest first."""
    contests = Client(server).listed("contests")
    if as_json:
        click.echo(json.dumps(contests))
        return
    table = table_of(say("Slug"), say("Title"), say("State"), say("Start"), say("End"))
    for each in contests:
        times = map(local_time, (each["starts_at"], each["ends_at"]))
        table.add_row(*map(plain, (each["slug"], each["title"], word(each["phase"]), *times)))
    Console().print(table if contests else plain(say("No contest is planned yet.")))


@command.command()
@click.argument("slug", type=slug_of)
@answer_as_json
@server_option
def show(slug: str, as_json: bool, server: str | None) -> None:
    """A contest's times, problems and announcements."""
    client = Client(server)
    contest = client.call("GET", "contests", slug)
    if as_json:
        click.echo(json.dumps(contest))
    else:
        _print(client, contest)


@command.command()
@click.argument("slug", type=slug_of)
@server_option
def register(slug: str, server: str | None) -> None:
    """Enter a contest. In one for teams, this enters your team."""
    registration = Client(server).signed_in().call("PUT", "contests", slug, "registration")
    Console().print(plain(say("$name is registered for $slug.", name=registration["user"], slug=slug)), soft_wrap=True)


@command.command()
@click.argument("slug")
@click.argument("problems", type=slug_of, metavar="PROBLEM...", nargs=-1)
@click.option("--title", help="The default is the slug.")
@click.option(
    "--start", type=moment_of, metavar="TIME", help="Such as 2030-05-01T09:00, in your zone. The default is now."
)
@click.option("--hours", type=click.FloatRange(0, MAX_HOURS, min_open=True), default=5, show_default=True)
@click.option(
    "--freeze-minutes",
    type=click.IntRange(0, MAX_HOURS * 60),
    default=0,
    help="Hold back the results of that many last minutes.",
)
@click.option("--board", "boards", multiple=True, help="May be repeated. The default is the site's first.")
@click.option("--finalists", type=int, help="How many leaders are measured again at the end.  [default: 10]")
@click.option("--rule", type=click.Choice(RULES), help="How it is ranked. The default is points.")
@click.option(
    "--require-file",
    "required_files",
    multiple=True,
    metavar="NAME",
    help="Each proposal must bring it, such as prompt.txt or '*_ori.py'. May be repeated.",
)
@click.option(
    "--require-faster",
    "requires_faster",
    is_flag=True,
    help="Accept a repeat of an accepted problem only if it is faster.",
)
@click.option("--private", is_flag=True, default=None, help="Only its entrants and the organizers know of it.")
@click.option(
    "--standings",
    type=click.Choice(STANDINGS),
    help="What entrants see of each other. The default is names.",
)
@server_option
def create(
    slug: str,
    problems: tuple[str, ...],
    title: str | None,
    start: datetime | None,
    hours: float,
    freeze_minutes: int,
    boards: tuple[str, ...],
    finalists: int | None,
    server: str | None,
    rule: str | None = None,
    required_files: tuple[str, ...] = (),
    requires_faster: bool = False,
    private: bool | None = None,
    standings: str | None = None,
) -> None:
    """Plan a contest (organizers).

    Its problems are in the order given, and a contest of contributions needs none. The contest's Settings page has
    the other rules.
    """
    if not problems and rule != "contributions":
        raise click.MissingParameter(param_hint="'PROBLEM...'", param_type="argument")
    start = start or datetime.now().replace(microsecond=0).astimezone()
    try:
        end = start + timedelta(hours=hours)
        freeze = end - timedelta(minutes=freeze_minutes)
    except (ValueError, OverflowError):
        raise click.UsageError(tell(say("--start and --hours do not give a time to end at."))) from None
    plan = {
        "slug": slug,
        "title": title or slug,
        "problems": [{"slug": problem} for problem in problems],
        "starts_at": start.isoformat(),
        "ends_at": end.isoformat(),
        "freezes_at": freeze.isoformat() if freeze_minutes else None,
        "boards": boards,
        "finalists": finalists,
        "private": private,
        "standings_shown": standings,
        "rule": rule,
        "required_files": required_files,
        "requires_faster": requires_faster,
    }
    client = Client(server).signed_in()
    _print(client, client.call("POST", "contests", json={key: plan[key] for key in plan if plan[key] is not None}))


@command.command()
@click.argument("slug", type=slug_of)
@click.confirmation_option(prompt="Nothing that is sent from now on counts. End it?")
@server_option
def end(slug: str, server: str | None) -> None:
    """End a running contest now (organizers)."""
    Client(server).signed_in().call("POST", "contests", slug, "end")
    click.echo(
        tell(say("$slug has ended. For its final standings: kerneljudge contest export $slug --final", slug=slug))
    )


@command.command()
@click.argument("slug", type=slug_of)
@server_option
def unfreeze(slug: str, server: str | None) -> None:
    """Show everyone the frozen results (organizers)."""
    Client(server).signed_in().call("POST", "contests", slug, "unfreeze")
    click.echo(tell(say("Everyone now sees the full standings.")))


@command.command()
@click.argument("slug", type=slug_of)
@click.option(
    "--to",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A .csv or a .json file.  [default: SLUG.csv]",
)
@click.option("--final", is_flag=True, help="First wait until all is judged and the leaders are measured again.")
@server_option
def export(slug: str, to: Path | None, final: bool, server: str | None) -> None:
    """Save the standings."""
    to = to or Path(f"{slug}.csv")
    if (suffix := to.suffix.lower()) not in (".csv", ".json"):
        raise click.BadParameter(tell(say("Name a .csv or a .json file.")), param_hint="'--to'")
    client = Client(server)
    is_final = _await_final(client, slug) if final else _standings(client, slug)["final"]
    save(to, client.download("contests", slug, f"standings{suffix}"))
    if is_final:
        click.echo(tell(say("Wrote the final standings to $path.", path=to)))
    else:
        click.echo(tell(say("Wrote $path. These standings are not final.", path=to)))


@command.command()
@click.argument("slug", type=slug_of)
@click.option("--private/--public", default=None, help="Whether only its entrants and the organizers know of it.")
@click.option("--standings", type=click.Choice(STANDINGS), help="What entrants see of each other.")
@server_option
def privacy(slug: str, private: bool | None, standings: str | None, server: str | None) -> None:
    """Show or change who sees a contest and its standings (organizers)."""
    client = Client(server).signed_in()
    contest = client.call("GET", "contests", slug)
    wished = {"private": private, "standings_shown": standings}
    if changes := {name: value for name, value in wished.items() if value is not None}:
        current = {"If-Match": contest["revision"] or "*"}
        contest = client.call("PUT", "contests", slug, json=contest | changes, headers=current)
    known = say("Only its entrants and the organizers know of it.") if contest["private"] else say("It is public.")
    click.echo(tell(known, STANDINGS[contest["standings_shown"]]))


def _standings(client: Client, slug: str) -> Any:
    return client.call("GET", "contests", slug, "standings", params={"per_page": 1})


def _await_final(client: Client, slug: str) -> bool:
    if client.call("GET", "contests", slug)["phase"] != "ended":
        raise Refused(say("$slug has not ended, so its standings are not final.", slug=slug))
    with Console(stderr=True).status(plain(say("Measuring the leaders again"))):
        while not (standings := _standings(client, slug))["final"]:
            if standings["frozen"]:
                raise Refused(say("The standings are frozen until an organizer unfreezes them."))
            time.sleep(POLL_SECONDS)
    return True


def _print(client: Client, contest: dict[str, Any]) -> None:
    console, slug, zone = Console(soft_wrap=True), contest["slug"], datetime.now().astimezone().tzname()
    console.print(plain(contest["title"], "bold"), plain(f"{client.server}/contests/{slug}", "dim"))
    times = tell(
        say("$low to $high", low=local_time(contest["starts_at"]), high=f"{local_time(contest['ends_at'])} {zone}")
    )
    state = map(word, [contest["phase"], *["frozen"] * contest["frozen"]])
    console.print(plain(" · ".join([*state, times, *contest["boards"]])))
    table = table_of(say("Problem"), say("Title"), say("Points"), "")
    for each in contest["problems"]:
        title = each["titles"].get(language().code, each["title"])
        table.add_row(*map(plain, (each["slug"], title, f"{each['points']:g}", word(each["mark"] or ""))))
    none = say("Its problems are hidden until the start.") if contest["phase"] == "upcoming" else say("No problems.")
    if table.row_count or contest["rule"] != "contributions":
        console.print(table if table.row_count else plain(none))
    if until := contest.get("overtime_until"):
        console.print(plain(say("Late work and extensions count until $time.", time=local_time(until))))
    if (
        contest.get("late_days")
        or contest.get("max_submissions")
        or any(each.get("due_at") or each.get("bands") for each in contest["problems"])
    ):
        console.print(plain(say("For its deadlines and bands: kerneljudge course show $slug", slug=slug)))
    if contest["rule"] == "contributions":
        console.print(plain(say("It ranks by accepted problems. To send one: kerneljudge propose FOLDER")))
    if required := contest.get("required_files"):
        console.print(plain(say("$contest requires these files: $names", contest=slug, names=", ".join(required))))
    if contest.get("requires_faster"):
        console.print(plain(say("A repeat must be faster")))
    for each in reversed(client.listed("contests", slug, "announcements")):
        console.print(plain(local_time(each["created_at"]), "dim"), plain(each["text"]))
    if contest["registered_as"]:
        console.print(plain(say("Registered as $name.", name=contest["registered_as"])))
    elif contest["phase"] != "ended" and contest["admission"] == "open":
        console.print(plain(say("To take part: kerneljudge contest register $slug", slug=slug)))
