"""`kerneljudge backup`"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.contest.backup import BackupError, BackupManifest, back_up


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
            raise click.ClickException(str(error)) from None
    click.echo(f"Backed up {describe(manifest)}.", err=True)


def describe(manifest: BackupManifest) -> str:
    rows = manifest.rows
    return f"{rows['users']} accounts and {rows['submissions']} submissions, as of {manifest.made_at:%F %T} UTC"
