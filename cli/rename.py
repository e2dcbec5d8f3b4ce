"""`kerneljudge rename`"""

import click

from kerneljudge.cli.client import Client
from kerneljudge.cli.dependents import PATHS, about_one_thing, is_agreed
from kerneljudge.cli.speaking import tell
from kerneljudge.judge.text import say


@click.command("rename")
@about_one_thing
@click.argument("new_name")
def command(kind: str, name: str, new_name: str, dry_run: bool, yes: bool, server: str | None) -> None:
    """Rename a problem or a contest (organizers), or an account (admins)."""
    client, question = Client(server).signed_in(), say("Rename $name?", name=name)
    if is_agreed(client, kind, name, "if_renamed", question, dry_run=dry_run, yes=yes):
        stored = client.call("POST", PATHS[kind], name, "rename", json={"to": new_name})["name"]
        click.echo(tell(say("$name is now called $new.", name=name, new=stored)))
