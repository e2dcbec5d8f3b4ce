"""The boards of a site, and which one a job goes to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import inputs, queue
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import EMULATED, KnownBoard, WorkerState, is_cpu_board, is_gpu_board
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.languages import Language, all_languages
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text, say

CPU = DeviceKind.CPU.value


@dataclass(frozen=True)
class BoardView:
    name: str
    device: str
    live_workers: int
    queued: int
    running: int
    # For a job sent now, if all that wait go first. None while the workers have no history to judge by.
    expected_wait_seconds: float | None
    # Versions by name, as the runner that started last has them. Empty if it runs each job in a container.
    languages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class WorkerView:
    name: str
    role: str
    board: str | None
    state: WorkerState
    reason: Text | None
    live: bool
    seen_at: datetime


def list_boards(site: Site) -> list[BoardView]:
    with site.reading() as db:
        workers = queue.fleet(db)
        return [
            BoardView(
                board.name,
                board.device.name,
                board.live_workers,
                board.queued,
                board.running,
                _wait(board, workers),
                dict(board.device.languages),
            )
            for board in queue.boards(db)
        ]


def list_timed_boards(site: Site) -> list[BoardView]:
    """Those that a contest or a problem's check can use."""
    return [board for board in list_boards(site) if board.name != EMULATED]


def absent_languages(site: Site, names: Collection[str]) -> list[Language]:
    """The extras that none of these boards has, as far as that is known."""
    with site.reading() as db:
        known = [
            dict(each.languages) for each in db.scalars(select(KnownBoard.device).where(KnownBoard.name.in_(names)))
        ]
    if not (known and all(known)):
        return []
    return [each for each in all_languages() if each.extra and not any(each.name in versions for versions in known)]


def list_workers(site: Site, viewer: Viewer) -> list[WorkerView]:
    viewer.require_organizer()
    with site.reading() as db:
        return [
            WorkerView(each.name, each.role, each.board, each.state, each.reason, each.live, each.seen_at)
            for each in queue.fleet(db)
        ]


def _wait(board: queue.Board, workers: Sequence[queue.Worker]) -> float | None:
    paces = [each.mean_job_seconds for each in workers if each.board == board.name and each.available]
    known = [pace for pace in paces if pace is not None]
    return round(fmean(known) * (board.queued + board.running / 2) / len(paces), 1) if known else None


def kind_of(board: str) -> DeviceKind:
    return DeviceKind.CUDA if is_gpu_board(board) else DeviceKind.CPU


def boards_for(db: Session, problem: Problem, contest_boards: Sequence[str] = ()) -> list[str]:
    """Where a problem can run, the default first."""
    return boards_with(db, {kind for kind, cases in problem.cases.items() if cases}, contest_boards)


def boards_with(db: Session, kinds: Collection[DeviceKind], contest_boards: Sequence[str]) -> list[str]:
    """Until the first worker has come, a site has only `cpu`."""
    timed = select(KnownBoard.name).where(KnownBoard.name != EMULATED).order_by(KnownBoard.name)
    known = contest_boards or db.scalars(timed).all() or [CPU]
    names = [name for name in known if kind_of(name) in kinds]
    several_of_a_kind = len(names) > len(set(map(kind_of, names)))
    live = {worker.board for worker in queue.fleet(db) if worker.available} if several_of_a_kind else set()
    # `cpu` comes last even while no GPU has a worker: it never stands in for one.
    return sorted(names, key=lambda name: (is_cpu_board(name), name not in live))


def with_emulator(db: Session, timed: Sequence[str], kinds: Collection[DeviceKind]) -> list[str]:
    """The boards for a test. The emulator is on offer in every contest, since it changes no score."""
    known = db.get(KnownBoard, EMULATED)
    return [*timed, EMULATED] if known and DeviceKind.CPU in kinds else list(timed)


def choose_for_run(offered: Sequence[str], wanted: str | None, filename: str, mode: Mode, has_gpu_kernels: bool) -> str:
    """As `choose`, among boards that may include the emulator. It is the default only where there is no GPU."""
    if EMULATED in offered and not wanted and has_gpu_kernels and not any(map(is_gpu_board, offered)):
        wanted = None if mode is Mode.RANKED else EMULATED
    board = choose(offered, wanted, filename)
    if board == EMULATED and mode is Mode.RANKED:
        raise Invalid(say("The emulator gives no time, so it cannot rank. Use it for a test, or submit to a GPU."))
    return board


def choose(offered: Sequence[str], wanted: str | None, filename: str = "") -> str:
    """`filename` is that of the submission's main file."""
    if not offered:
        raise Invalid(say("This problem has no cases for any of the boards on offer."))
    if not wanted:
        suited = filter(is_cpu_board, offered) if filename.lower().endswith(".cpp") else ()
        return next(iter(suited), offered[0])
    if (board := inputs.board(wanted)) not in offered:
        raise Invalid(
            say("The board $board is not on offer here. Choose from: $boards.", board=board, boards=", ".join(offered))
        )
    return board
