"""`kerneljudge contest import`"""

import json
import os
from itertools import count
from pathlib import Path
from typing import IO, Any

import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import plain
from kerneljudge.judge.text import say

ACTIONS = {
    "create": say("New account"),
    "register": say("Existing account"),
    "update": say("New number or name"),
    "renew": say("New link"),
    "keep": say("No change"),
    "skip": say("Left out"),
}


@click.command("import")
@click.argument("slug", type=slug_of)
@click.argument("file", type=click.File("rb"))
@click.option(
    "--to",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where the links are written. The default is SLUG-links.csv.",
)
@click.option("--encoding", default="", help="Such as big5 or cp1252. UTF-8, UTF-16 and GBK need none.")
@click.option("--renew-links", is_flag=True, help="Replace the links that have not been used.")
@click.option("--dry-run", is_flag=True, help="Only say what would happen.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@answer_as_json
@server_option
def import_class_list(
    slug: str,
    file: IO[bytes],
    to: Path | None,
    encoding: str,
    renew_links: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    server: str | None,
) -> None:
    """Register the students of a class list, and make their accounts (organizers).

    FILE is a CSV, a text file or an .xlsx, with the columns Student number and Name.
    """
    client, content = Client(server).signed_in(), file.read()

    def send(apply: bool) -> Any:
        fields = {"apply": apply, "encoding": encoding, "renew_links": renew_links}
        return client.call("POST", "contests", slug, "class-list", data=fields, files={"file": ("list", content)})

    if as_json:
        click.echo(json.dumps(send(apply=yes and not dry_run)))
        return
    _print(preview := send(apply=False))
    if not preview["counts"].keys() - {"keep", "skip"}:
        click.echo(tell(say("There is nothing to change.")))
    elif not dry_run and (yes or click.confirm(tell(say("Import them?")), abort=True)):
        # The links come only once, so their file is opened before they are made.
        with _new_file(to := to or _free_path(slug)) as links:
            try:
                links.write(send(apply=True)["csv"])
            except click.ClickException:
                to.unlink()
                raise
        click.echo(tell(say("Wrote the links to $file. Send each student only their own.", file=to)))


def _free_path(slug: str) -> Path:
    """An earlier import's file has links that are nowhere else."""
    paths = (Path(f"{slug}-links{f'-{number}' if number > 1 else ''}.csv") for number in count(1))
    return next(path for path in paths if not path.exists())


def _new_file(path: Path) -> IO[str]:
    try:
        # Without the byte order mark Excel reads Chinese names in the machine's own code page.
        return open(path, "x", encoding="utf-8-sig", newline="", opener=lambda name, flags: os.open(name, flags, 0o600))
    except OSError as error:
        raise Refused(say("$file cannot be written: $reason.", file=path, reason=error.strerror)) from None


def _print(preview: dict[str, Any]) -> None:
    headings = say("Row"), say("Student number"), say("Name"), say("User name"), say("Action")
    table, console = Table(box=None, header_style="dim", pad_edge=False), Console()
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for each in preview["students"]:
        action = tell(ACTIONS[each["action"]]) + (f"\n{tell(each['note'])}" if each["note"] else "")
        table.add_row(*map(plain, (each["row"], each["student_number"], each["student_name"], each["user"], action)))
    console.print(table)
    for note in preview["notes"]:
        console.print(plain(note, "yellow"), soft_wrap=True)
    console.print(plain(" · ".join(f"{tell(ACTIONS[action])} {n}" for action, n in preview["counts"].items())))
