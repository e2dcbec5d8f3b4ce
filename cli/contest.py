"""`kerneljudge contest`"""

import json
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.report import plain

POLL_SECONDS = 2
MAX_HOURS = 24 * 3650


@click.group("contest")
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
    table = Table("Slug", "Title", "State", "Start", "End", box=None, header_style="dim", pad_edge=False)
    for each in contests:
        times = map(_local, (each["starts_at"], each["ends_at"]))
        table.add_row(*map(plain, (each["slug"], each["title"], each["phase"], *times)))
    Console().print(table if contests else "No contest is planned yet.")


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
    Console().print(plain(f"{registration['user']} is registered for {slug}."), soft_wrap=True)


def _moment(_context: click.Context, _option: click.Parameter, written: str | None) -> datetime:
    try:
        return (datetime.fromisoformat(written) if written else datetime.now().replace(microsecond=0)).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{written} is no time like 2030-05-01T09:00, with or without +08:00.") from None


@command.command()
@click.argument("slug")
@click.argument("problems", type=slug_of, metavar="PROBLEM...", nargs=-1, required=True)
@click.option("--title", help="The default is the slug.")
@click.option(
    "--start", callback=_moment, metavar="TIME", help="Such as 2030-05-01T09:00, in your zone. The default is now."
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
@server_option
def create(
    slug: str,
    problems: tuple[str, ...],
    title: str | None,
    start: datetime,
    hours: float,
    freeze_minutes: int,
    boards: tuple[str, ...],
    finalists: int | None,
    server: str | None,
) -> None:
    """Plan a contest (organizers).

    Its problems are in the order given. The contest's Settings page has the other rules.
    """
    try:
        end = start + timedelta(hours=hours)
        freeze = end - timedelta(minutes=freeze_minutes)
    except (ValueError, OverflowError):
        raise click.UsageError("--start and --hours do not give a time to end at.") from None
    plan = {
        "slug": slug,
        "title": title or slug,
        "problems": [{"slug": problem} for problem in problems],
        "starts_at": start.isoformat(),
        "ends_at": end.isoformat(),
        "freezes_at": freeze.isoformat() if freeze_minutes else None,
        "boards": boards,
        "finalists": finalists,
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
    click.echo(f"{slug} has ended. For its final standings: kerneljudge contest export {slug} --final")


@command.command()
@click.argument("slug", type=slug_of)
@server_option
def unfreeze(slug: str, server: str | None) -> None:
    """Show everyone the frozen results (organizers)."""
    Client(server).signed_in().call("POST", "contests", slug, "unfreeze")
    click.echo("Everyone now sees the full standings.")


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
        raise click.BadParameter("Name a .csv or a .json file.", param_hint="'--to'")
    client = Client(server)
    is_final = _await_final(client, slug) if final else _standings(client, slug)["final"]
    content = client.download("contests", slug, f"standings{suffix}")
    try:
        to.write_bytes(content)
    except OSError as error:
        raise Refused(f"{to} cannot be written: {error.strerror}.") from None
    click.echo(f"Wrote the final standings to {to}." if is_final else f"Wrote {to}. These standings are not final.")


def _standings(client: Client, slug: str) -> Any:
    return client.call("GET", "contests", slug, "standings", params={"per_page": 1})


def _await_final(client: Client, slug: str) -> bool:
    if client.call("GET", "contests", slug)["phase"] != "ended":
        raise Refused(f"{slug} has not ended, so its standings are not final.")
    with Console(stderr=True).status("Measuring the leaders again"):
        while not (standings := _standings(client, slug))["final"]:
            if standings["frozen"]:
                raise Refused("The standings are frozen until an organizer unfreezes them.")
            time.sleep(POLL_SECONDS)
    return True


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def _print(client: Client, contest: dict[str, Any]) -> None:
    console, slug, zone = Console(soft_wrap=True), contest["slug"], datetime.now().astimezone().tzname()
    console.print(plain(contest["title"], "bold"), plain(f"{client.server}/contests/{slug}", "dim"))
    times = f"{_local(contest['starts_at'])} to {_local(contest['ends_at'])} {zone}"
    console.print(plain(" · ".join([contest["phase"], *["frozen"] * contest["frozen"], times, *contest["boards"]])))
    table = Table("Problem", "Title", "Points", "", box=None, header_style="dim", pad_edge=False)
    for each in contest["problems"]:
        table.add_row(*map(plain, (each["slug"], each["title"], f"{each['points']:g}", each["mark"] or "")))
    hidden = contest["phase"] == "upcoming"
    console.print(
        table if table.row_count else "Its problems are hidden until the start." if hidden else "No problems."
    )
    for each in reversed(client.listed("contests", slug, "announcements")):
        console.print(plain(_local(each["created_at"]), "dim"), plain(each["text"]))
    if contest["registered_as"]:
        console.print(plain(f"Registered as {contest['registered_as']}."))
    elif contest["phase"] != "ended" and contest["admission"] == "open":
        console.print(plain(f"To take part: kerneljudge contest register {slug}"))
