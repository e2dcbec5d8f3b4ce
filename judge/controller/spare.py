"""The next job's player, started ahead. Its device context takes longer to make than a short job takes to run.

It has run no code of a contestant or a problem, and has no files yet. It serves one job, like any submission's player.
"""

import socket
import threading
from collections.abc import Container, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.channel import Channel, ClosedError
from kerneljudge.judge.sandbox import Access, Confined, ForkServer, Limits

PLAYER = "kerneljudge.judge.player.main"


@dataclass(frozen=True)
class Player:
    process: Confined
    limits: Limits
    # A copy of the referee's end. The controller never reads it: it only looks whether the player has answered.
    answers: socket.socket

    def close(self) -> None:
        self.process.close()
        self.answers.close()


@dataclass(frozen=True)
class PlayerRecipe:
    forks: ForkServer
    limits: Limits
    access: Access

    def start(self, referees_end: socket.socket, players_end: socket.socket, files: Mapping[str, bytes]) -> Player:
        process = self.forks.spawn(
            f"{PLAYER}:main", limits=self.limits, access=self.access, files=files, descriptors=[players_end.fileno()]
        )
        return Player(process, self.limits, referees_end.dup())


class Spare:
    """A device has one at most, and every job takes or ends it. So none starts up beside a job that is timed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: tuple[PlayerRecipe, Future[Player]] | None = None
        self._next: PlayerRecipe | None = None
        self._jobs = 0
        self._watched = False

    @property
    def processes(self) -> int:
        return int(self._waiting is not None)

    def prepare(self, recipe: PlayerRecipe) -> None:
        """Not after a judge's first job, which is often its only one."""
        with self._lock:
            self._jobs += 1
            self._next = recipe if self._jobs > 1 else None
            if not self._watched:
                self._start()

    def after_a_look(self) -> None:
        """A look for other programs on the device would have to wait for a spare that is starting, and the verdict
        with it. So where someone looks after each job, the spare starts after that."""
        with self._lock:
            self._watched = True
            self._start()

    def take(self, suitable: Container[PlayerRecipe] = ()) -> Player | None:
        """One that does not suit is ended."""
        with self._lock:
            self._next = None
            if not self._waiting:
                return None
            (recipe, starting), self._waiting = self._waiting, None
            # The job's own start meets the same fault, and reports it.
            if starting.exception():
                return None
            player = starting.result()
            if recipe in suitable and not player.process.wait(0):
                return player
            player.close()
            return None

    def _start(self) -> None:
        if self._next and not self._waiting:
            pool = ThreadPoolExecutor(1)
            self._waiting = self._next, pool.submit(_start_ahead, self._next)
            pool.shutdown(wait=False)
        self._next = None


def _start_ahead(recipe: PlayerRecipe) -> Player:
    referees_end, players_end = socket.socketpair()
    with referees_end, players_end:
        player = recipe.start(referees_end, players_end, {})
        channel = Channel(referees_end.detach(), protocol.PlayerToReferee, protocol.PLAYER_MESSAGE_BYTES)
    with closing(channel), suppress(ClosedError):
        channel.send(protocol.Go())
    return player
