"""`kerneljudge backup`"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.speaking import Failure, tell
from kerneljudge.contest.backup import BackupError, BackupManifest, back_up
from kerneljudge.judge.text import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@data_option
def command(file: Path, data: Path | None) -> None:
    """Write the whole database to the zip FILE, or to standard output for `-`. The judge may go on meanwhile."""
    with opened(data) as (site, _settings):
        try:
            if str(file) == "-":
                manifest = back_up(site, sys.stdout.buffer)
            else:
                # Under its name only once it is whole, and for its owner alone: it holds password hashes and sources.
                with TemporaryDirectory(dir=file.parent) as folder, (Path(folder) / file.name).open("wb") as draft:
                    os.fchmod(draft.fileno(), 0o600)
                    manifest = back_up(site, draft)
                    draft.flush()
                    os.fsync(draft)
                    Path(draft.name).replace(file)
        except BackupError as error:
            raise Failure(error) from None
    click.echo(tell(say("Backed up $what.", what=describe(manifest))), err=True)


def describe(manifest: BackupManifest) -> str:
    rows = manifest.rows
    return tell(
        say(
            "$users accounts and $submissions submissions, as of $time UTC",
            users=rows["users"],
            submissions=rows["submissions"],
            time=f"{manifest.made_at:%F %T}",
        )
    )
