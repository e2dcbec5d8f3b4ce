"""`kerneljudge sweeper`"""

from pathlib import Path

import click

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.service import Probes, Signals
from kerneljudge.contest import queue
from kerneljudge.contest.dispatch.sweeper import Sweeper


@click.command()
@data_option
def command(data: Path | None) -> None:
    """Give the jobs of dead workers to others, and start the final measurement of contests that have ended.

    `serve` does this itself, unless it runs with --only-http.
    """
    signals = Signals()
    with opened(data) as (site, settings):
        probes = Probes(settings.probe_host, settings.probe_port)
        queue.connect(site)
        signals.await_database(site)
        sweeper = Sweeper(site)
        probes.is_ready = sweeper.is_ready
        signals.run(sweeper, sweeper.is_hung)
