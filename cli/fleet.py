"""`kerneljudge fleet`"""

from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.contest import queue, schema
from kerneljudge.judge.text import say


@click.command()
@data_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(data: Path | None, as_json: bool) -> None:
    """Show each board's queue, and each worker's health."""
    with opened(data) as (site, _settings), site.reading() as db:
        if not schema.is_current(db.connection()):
            raise click.ClickException(
                tell(say("This database is not set up. Check --data, or run `kerneljudge migrate`."))
            )
        boards, workers = queue.boards(db), queue.fleet(db)
    if as_json:
        click.echo(msgspec.json.encode({"boards": boards, "workers": workers}))
        return
    board_table = Table(*map(word, ("board", "device", "workers", "queued", "running")), box=None)
    for board in boards:
        board_table.add_row(board.name, board.device.name, *map(str, (board.live_workers, board.queued, board.running)))
    worker_table = Table(*map(word, ("worker", "state", "control µs", "why")), box=None)
    for worker in workers:
        state = word(worker.state if worker.live else "silent")
        control = f"{worker.control_us:.1f}" if worker.control_us else ""
        worker_table.add_row(worker.name, state, control, tell(worker.reason))
    Console(markup=False).print(board_table, "", worker_table)
