"""`kerneljudge restore`"""

import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import click

from kerneljudge.cli.backup import describe
from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.speaking import Failure, tell
from kerneljudge.contest.backup import BackupError, restore
from kerneljudge.judge.text import say


@click.command()
@click.argument("file", type=click.File("rb"))
@data_option
@click.option("--replace", is_flag=True, help="Delete what the database holds now.")
def command(file: IO[bytes], data: Path | None, replace: bool) -> None:
    """Fill a database from the backup FILE, or from standard input for `-`. Stop servers and workers first."""
    with opened(data) as (site, _settings), TemporaryFile() as copy:
        # A zip is read from its end, which a pipe does not allow.
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            manifest = restore(site, file, replace=replace)
        except BackupError as error:
            raise Failure(error) from None
    click.echo(tell(say("Restored $what.", what=describe(manifest))))
