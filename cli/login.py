"""`kerneljudge login`"""

import platform
import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

import click

from kerneljudge.cli.client import Client, NotSignedIn, Refused, as_failures
from kerneljudge.cli.speaking import tell
from kerneljudge.client.logins import Logins
from kerneljudge.judge.text import say

# Longer than any name.
TOKEN = re.compile(r"\s*kj_[\w-]{40,}\s*")


@click.command("login")
@click.argument("server", required=False)
@click.option("--name", help="Sign in as this user, with a password that is asked for.")
@click.option("--token", help="Use a token from the account page. With - it is read from standard input.")
def command(server: str | None, name: str | None, token: str | None) -> None:
    """Sign in to SERVER, such as https://judge.example.org, for the commands that talk to it."""
    if name and token:
        raise click.UsageError(tell(say("Give --name or --token, but not both.")))
    anonymous = _find_server(server)
    if token == "-":
        token = sys.stdin.readline()
    if not (name or token):
        name = click.prompt(tell(say("Name (or nothing, to paste a token)")), default="", show_default=False, err=True)
        if TOKEN.fullmatch(name):
            name, token = None, name
        elif not name:
            token = click.prompt(tell(say("Token")), hide_input=True, err=True)
    if name:
        password = click.prompt(tell(say("Password")), hide_input=True, err=True)
        form = {"name": name, "password": password, "label": f"command line on {platform.node()}"}
        token = anonymous.call("POST", "auth", "sign-in", json=form)["token"]
    client = Client(anonymous.server, token)
    account = client.call("GET", "me")
    with as_failures():
        logins = Logins.load()
        logins.server, logins.tokens[client.server] = client.server, client.token
        logins.save()
    click.echo(
        tell(
            say(
                "Signed in to $server as $name. The token is in $path.",
                server=client.server,
                name=account["name"],
                path=Logins.path(),
            )
        )
    )


def _find_server(address: str | None) -> Client:
    """Before a password is asked for and sent there. People paste the address of whichever page they are on."""
    client = Client(address, token="")
    try:
        # A private site answers so.
        with suppress(NotSignedIn):
            client.call("GET", "boards")
    except Refused:
        root = urljoin(client.server, "/").rstrip("/")
        if root == client.server:
            raise
        return _find_server(root)
    return client
