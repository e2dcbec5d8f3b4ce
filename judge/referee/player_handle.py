"""A player as the referee sees it: a socket that may say anything, and a budget of time."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct

from kerneljudge.judge.device import platform_named
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.buffer import SharedBuffer
from kerneljudge.judge.runtime.channel import Channel, ClosedError, GarbledError
from kerneljudge.judge.runtime.models import named_weights
from kerneljudge.judge.runtime.protocol import Role
from kerneljudge.judge.runtime.tensors import DTYPES
from kerneljudge.judge.text import Text, say

M = TypeVar("M", bound=Struct)

START_SECONDS = 60.0
REFERENCE_SECONDS = 300.0
# A player cannot declare itself accepted, nor blame the judge and be run again for free.
OWN_FAULTS = {
    Verdict.WRONG_ANSWER,
    Verdict.COMPILE_ERROR,
    Verdict.RUNTIME_ERROR,
    Verdict.MEMORY_LIMIT,
    Verdict.RULE_VIOLATION,
}


class PlayerHandle:
    buffer: SharedBuffer
    _cases = 1
    dismissed = False
    # On a GPU: what the two context switches of a call take.
    switches_us = 0.0
    # Whether it has said, in this case, that its waits for the device return at once.
    skipped_waits = False
    withdrawn: frozenset[protocol.Liberty] = frozenset()

    def __init__(self, role: Role, descriptor: int, controller: Channel, device: str) -> None:
        self.role = role
        self.seconds_left = START_SECONDS
        self._channel = Channel(descriptor, protocol.PlayerToReferee, protocol.PLAYER_MESSAGE_BYTES)
        self._channel.tune_for(device)
        self._controller = controller
        self._time_limit = START_SECONDS
        # On a CPU nothing else keeps a player from working while it is not timed.
        self._pauses = not platform_named(device).is_gpu
        # Whose model it runs. Until then, it has run only the judge's own code.
        self.model: Role | None = None

    @property
    def free_waits(self) -> protocol.Liberty:
        """The liberty that lets its model's waits for the device return at once."""
        return (
            protocol.Liberty.FREE_WAITS if self.model is Role.SUBMISSION else protocol.Liberty.FREE_WAITS_OF_REFERENCE
        )

    def wake(self) -> None:
        """The driver makes one context at a time, and all else waits for the referee's. So a player waits for this."""
        self.send(protocol.Go())

    def greet(self) -> None:
        self.receive(protocol.Ready)
        if self._pauses:
            self.pause()

    def attach(self, buffer: SharedBuffer) -> None:
        self.buffer = buffer
        with self.running():
            self.send(protocol.Attach(buffer.size, buffer.heap_offset))
            with contextlib.suppress(ConnectionError):
                self._channel.send_descriptor(buffer.descriptor)
            self.receive(protocol.Ready)

    def load(self, job: protocol.MatchJob, model: Role | None = None) -> None:
        self.model, self.withdrawn = model or self.role, job.withdrawn
        if self.model is Role.REFERENCE:
            self._time_limit = max(REFERENCE_SECONDS, job.time_limit)
        else:
            self._time_limit = job.time_limit
        self.seconds_left, self._cases = self._time_limit, 1
        load = protocol.Load(
            role=self.model,
            reference_name=job.reference_name,
            reference_source=job.reference_source,
            case=job.cases[0],
            precision=job.precision,
            data=job.data if self.role is Role.REFERENCE else {},
            is_timed=job.is_timed,
        )
        with self.running():
            self.send(load)
            self.receive(protocol.Ready)

    def begin(self, task: Task) -> list[str]:
        """Have the player build its model. Gives the names of drawn weights that found no place in it."""
        self.skipped_waits = False
        tensors = list(named_weights(task.model).values())
        begin = protocol.Begin(
            case=task.case,
            seed=task.model_seed,
            arguments=task.model_arguments,
            on_device=task.on_device,
            weights=task.weights,
            plan=task.plan,
        )
        with self.running():
            self.send(begin)
            while isinstance(message := self.receive(protocol.Fetch, protocol.Built), protocol.Fetch):
                if message.weight >= len(task.weights):
                    raise self.broke_protocol()
                staging = self.buffer.staging(DTYPES[task.weights[message.weight].dtype])
                with self._charging():
                    piece = tensors[message.weight].detach().reshape(-1)[message.first_element :][: len(staging)]
                    staging[: len(piece)].copy_(piece)
                    self.buffer.settle()
                self.send(protocol.Delivered(len(piece)))
        assert isinstance(message, protocol.Built)
        return [weight.name for index, weight in enumerate(task.weights) if index in message.unplaced]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if self._pauses:
            self.resume()
        yield
        if self._pauses:
            self.pause()

    def pause(self) -> None:
        self._ask_controller(protocol.Pause(self.role))

    def resume(self) -> None:
        self._ask_controller(protocol.Resume(self.role))

    def play(self) -> float:
        """Let a paused player run until it answers. Gives the seconds for which it could have been running."""
        seconds: float = self._ask_controller(protocol.Play(self.role, self.seconds_left)).seconds
        self.spend(seconds)
        return seconds

    def start_count(self) -> None:
        """The controller takes a millisecond to count what the GPU has sent, in which the referee has other work."""
        self._controller.send(protocol.CountSentBytes())

    def finish_count(self) -> protocol.Counted:
        """It must come before the controller is asked anything else."""
        counted: protocol.Counted = self._controller.receive()
        return counted

    def send(self, message: Struct) -> None:
        # A player that has gone may have left its reason, which the next receive finds.
        with self._charging(), contextlib.suppress(ClosedError):
            self._channel.send(message, self.seconds_left)

    def receive(self, *kinds: type[M]) -> M:
        message = self.receive_within(self.seconds_left, *kinds)
        if message is None:
            raise self.out_of_time()
        return message

    def receive_within(self, seconds: float, *kinds: type[M]) -> M | None:
        with self._charging():
            try:
                message = self._channel.receive(min(seconds, self.seconds_left))
            except TimeoutError:
                return None
            except ClosedError:
                ending = self.dismiss(dying=True)
                raise self.blame(ending.verdict, ending.explanation) from None
            except GarbledError:
                raise self.broke_protocol() from None
        if isinstance(message, protocol.Ready) and message.skips_waits:
            self.skipped_waits = True
        if isinstance(message, kinds):
            return message
        if isinstance(message, protocol.NeedsBuild) and self.model is Role.SUBMISSION:
            raise Rejection(Verdict.COMPILE_ERROR, say("The submission asked for another build."), needs_build=True)
        if isinstance(message, protocol.Failed) and message.verdict in OWN_FAULTS:
            rejection = self.blame(message.verdict, *message.explanation)
            rejection.diagnostic = message.diagnostic
            raise rejection
        raise self.broke_protocol()

    def share_of_time(self, cases_left: int) -> float:
        """For one case's series: an equal part of half the time limit."""
        self._cases = max(self._cases, cases_left)
        return self._time_limit / (2 * self._cases)

    def spend(self, seconds: float) -> None:
        self.seconds_left -= seconds
        if self.seconds_left <= 0:
            raise self.out_of_time()

    def close(self) -> None:
        """Lets go of all that the referee holds for a player that has ended."""
        self._channel.close()
        if buffer := vars(self).pop("buffer", None):
            buffer.close()

    def dismiss(self, dying: bool = False) -> protocol.Dismissed:
        """Returns once nothing of the player is alive."""
        ending: protocol.Dismissed = self._ask_controller(protocol.Dismiss(self.role, dying))
        self.dismissed = True
        return ending

    def blame(self, verdict: Verdict, *explanation: Text) -> Rejection:
        if self.model is None:
            return Rejection(Verdict.JUDGE_ERROR, say("A player process did not start."), *explanation)
        if self.model is Role.REFERENCE:
            return Rejection(Verdict.PROBLEM_ERROR, say("The problem's reference failed in its own run."), *explanation)
        return Rejection(verdict, *explanation)

    def out_of_time(self) -> Rejection:
        text = say(
            "It did not finish within the time limit of $seconds s. "
            "Look for a loop or a kernel that never ends, or a barrier that some threads never reach.",
            seconds=f"{self._time_limit:g}",
        )
        return self.blame(Verdict.TIME_LIMIT, text)

    def broke_protocol(self) -> Rejection:
        text = say("It wrote to the judge's own channel. Leave descriptors that you did not open alone.")
        return self.blame(Verdict.RULE_VIOLATION, text)

    def _ask_controller(self, request: Struct) -> Any:
        self._controller.send(request)
        return self._controller.receive()

    @contextlib.contextmanager
    def _charging(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except TimeoutError:
            raise self.out_of_time() from None
        self.spend(time.monotonic() - started)
