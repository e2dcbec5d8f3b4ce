"""What `kerneljudge rename` and `kerneljudge delete` share: both state first what they would do."""

from collections.abc import Callable
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, server_option
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import plain
from kerneljudge.judge.text import Text

PATHS = {"user": "users", "team": "users", "problem": "problems", "contest": "contests"}


def about_one_thing(command: Callable[..., Any]) -> Callable[..., Any]:
    for decorate in (
        server_option,
        click.option("--yes", is_flag=True, help="Do not ask."),
        click.option("--dry-run", is_flag=True, help="Only say what would happen."),
        click.argument("name", type=slug_of),
        click.argument("kind", type=click.Choice(list(PATHS))),
    ):
        command = decorate(command)
    return command


def is_agreed(client: Client, kind: str, name: str, part: str, question: Text, *, dry_run: bool, yes: bool) -> bool:
    for sentence in client.call("GET", PATHS[kind], name, "dependents")[part]:
        Console(soft_wrap=True).print(plain(f"- {tell(sentence)}"))
    return not dry_run and (yes or click.confirm(tell(question), abort=True))
