"""The entry point. Each command is imported when it is asked for, so that every one starts fast."""

import gc
import sys
from importlib import import_module
from types import ModuleType

import click

from kerneljudge import IS_LIGHT, __version__
from kerneljudge.cli.speaking import tell, translate_click, translate_help
from kerneljudge.judge.text import say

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
    "course",
    "submit",
    "result",
    "leaderboard",
    "rejudge",
    "rename",
    "delete",
    "propose",
    "proposal",
    "evaluate",
    "evaluations",
)
# The light client lacks these. Every other command must do with the files that `web.light_client` lists.
LOCAL = ("judge", "serve", "user", "worker", "sweeper", "migrate", "fleet", "backup", "restore", "doctor")


def stand_in(name: str) -> click.Command:
    """For a command that the light client lacks."""

    @click.command(name, hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def command(arguments: tuple[str, ...]) -> None:
        text = say(
            "This is the light client, which only talks to a server. `$name` needs the whole of kerneljudge.", name=name
        )
        raise click.UsageError(tell(text))

    return command


def _imported(name: str) -> ModuleType:
    """What imports make lives to the end. To search it for garbage would take a quarter of a short command's time."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if IS_LIGHT and cmd_name in LOCAL:
            return stand_in(cmd_name)
        command: click.Command = _imported(f"kerneljudge.cli.{cmd_name}").command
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
