"""`kerneljudge user`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.contest.accounts import users
from kerneljudge.contest.database import migrate
from kerneljudge.contest.errors import Refusal
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.judge.text import say


@click.group("user")
def command() -> None:
    """Manage accounts, on the server's own machine."""


@command.command()
@click.argument("name")
@click.option(
    "--role", type=click.Choice([role.value for role in Role]), default=Role.CONTESTANT.value, show_default=True
)
@data_option
def add(name: str, role: str, data: Path | None) -> None:
    """Make an account. The last line of the output is its token."""
    with _site(data) as site:
        token = users.add_user(site, name, Role(role))
    added = say("Added the $role $name. This token signs them in, and is shown only once:", role=word(role), name=name)
    click.echo(f"{tell(added)}\n{token}")


@command.command()
@click.argument("name")
@data_option
def token(name: str, data: Path | None) -> None:
    """Make another token for an account.

    This is the way back in for an admin who is locked out.
    """
    with _site(data) as site:
        click.echo(users.add_token(site, name))


@contextmanager
def _site(data: Path | None) -> Iterator[Site]:
    with opened(data) as (site, _):
        if not site.settings.database_url and not Path(str(site.engine.url.database)).exists():
            note = tell(
                say(
                    "There was no judge in $folder, so this starts one. Give `serve` the same --data.",
                    folder=site.settings.data,
                )
            )
            click.echo(note, err=True)
        migrate(site.engine)
        try:
            yield site
        except Refusal as refusal:
            raise click.UsageError(tell(refusal)) from None
