"""The entry point. Each command is imported when it is asked for, so that every one starts fast."""

from importlib import import_module

import click

from kerneljudge import __version__
from kerneljudge.cli.speaking import translate_click, translate_help

# Each names a module of this package that has a click command called `command`.
COMMANDS = (
    "judge",
    "problem",
    "serve",
    "user",
    "worker",
    "sweeper",
    "migrate",
    "fleet",
    "backup",
    "restore",
    "doctor",
    "login",
    "contest",
    "submit",
    "result",
    "leaderboard",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"kerneljudge.cli.{cmd_name}").command
        translate_help(command)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        translate_click()
        translate_help(self)
        return super().parse_args(ctx, args)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kerneljudge")
def main() -> None:
    """A self-hosted judge for GPU kernel contests."""
