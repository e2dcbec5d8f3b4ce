"""`kerneljudge migrate`"""

from pathlib import Path

import click

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.service import Signals
from kerneljudge.cli.speaking import tell
from kerneljudge.contest.database import migrate
from kerneljudge.contest.problems.library import load_library
from kerneljudge.contest.site import Site
from kerneljudge.judge.text import say


@click.command()
@data_option
def command(data: Path | None) -> None:
    """Bring the database's tables up to date, and load the problem library. Waits for the database to start."""
    signals = Signals()
    with opened(data) as (site, _settings):
        prepare(site, signals)
    click.echo(tell(say("The database is up to date.")))


def prepare(site: Site, signals: Signals) -> None:
    if site.engine.dialect.name != "sqlite":
        signals.await_database(site, migrated=False)
    migrate(site.engine)
    load_library(site)
