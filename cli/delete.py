"""`kerneljudge delete`"""

import click

from kerneljudge.cli.client import Client
from kerneljudge.cli.dependents import PATHS, about_one_thing, is_agreed
from kerneljudge.cli.speaking import tell
from kerneljudge.judge.text import say


@click.command("delete")
@about_one_thing
def command(kind: str, name: str, dry_run: bool, yes: bool, server: str | None) -> None:
    """Delete a problem or a contest (organizers), or an account (admins)."""
    client, question = Client(server).signed_in(), say("Delete $name?", name=name)
    if is_agreed(client, kind, name, "if_deleted", question, dry_run=dry_run, yes=yes):
        client.call("DELETE", PATHS[kind], name, params={"confirm": True})
        click.echo(tell(say("Deleted.")))
