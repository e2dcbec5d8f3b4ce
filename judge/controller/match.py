"""The controller's part in a match: it starts the three processes, does what only it may do to them, and ends them."""

import select
import socket
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from kerneljudge.judge.builder import Build
from kerneljudge.judge.controller.endings import explain_ending
from kerneljudge.judge.result import Flag, Mode, Result, Verdict
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.channel import Channel, ClosedError, GarbledError, wait_for
from kerneljudge.judge.runtime.protocol import MatchJob, Role, Ruling
from kerneljudge.judge.sandbox import Access, Confined, ForkServer, Limits
from kerneljudge.judge.sandbox.memory import player_memory_bytes, problem_memory_bytes
from kerneljudge.judge.sandbox.model import gpu_of
from kerneljudge.judge.text import Text, say

REFEREE = "kerneljudge.judge.referee.main"
PLAYER = "kerneljudge.judge.player.main"
# What a match may take besides the submission's own time.
JUDGE_SECONDS = 900.0
LATE_BUILD_BYTES = 32 << 20
# The time for a dying process to be noticed, so that its own ending is reported and not the controller's kill.
DYING_SECONDS = 5.0


class BuildNeeded(Exception):
    """The submission asked for a build that was not foreseen. Build again with this request, and run again."""

    def __init__(self, request: str) -> None:
        super().__init__("the submission needs another build")
        self.request = request


@dataclass(frozen=True)
class _Player:
    process: Confined
    limits: Limits
    # A copy of the referee's end. The controller never reads it: it only looks whether the player has answered.
    answers: socket.socket


class Match:
    def __init__(
        self, forks: ForkServer, job: MatchJob, build: Build, memory_bytes: int | None, progress: Callable[[Text], None]
    ) -> None:
        self._forks = forks
        self._job = job
        self._build = build
        self._progress = progress
        self._platform = job.device.platform
        self._trusted_limits = Limits(memory_bytes=problem_memory_bytes(), seconds=JUDGE_SECONDS + job.time_limit)
        self._limits = replace(self._trusted_limits, memory_bytes=player_memory_bytes(memory_bytes))
        self._players: dict[Role, _Player] = {}
        self._processes: list[Confined] = []
        self._cancelled = False
        # The submission's output by hidden case. None stands for all that is public.
        self._logs: dict[str | None, str] = {}
        self._log_owner: str | None = None

    def play(self) -> Ruling:
        with ExitStack() as stack:
            ours, theirs = socket.socketpair()
            channel = Channel(ours.detach(), protocol.RefereeToController, protocol.RULING_BYTES)
            stack.callback(channel.close)
            channel.tune_for(self._platform.name)
            timed = self._job.mode is not Mode.TEST and any(case.timed for case in self._job.cases)
            timed &= not self._platform.emulates
            roles = (Role.SUBMISSION, Role.REFERENCE) if timed else (Role.SUBMISSION,)
            pairs = {role: tuple(map(stack.enter_context, socket.socketpair())) for role in roles}
            # The referee first: it works out the expected outputs while the driver starts the players.
            with theirs:
                sockets = [theirs, *(referees_end for referees_end, _ in pairs.values())]
                referee = self._spawn(
                    stack, REFEREE, self._trusted_limits, {}, sockets, self._platform.referee_environment
                )
            try:
                # If the referee is gone already, serving finds that out.
                with suppress(ClosedError):
                    channel.send(self._job)
                for role in reversed(roles):
                    self._add_player(stack, role, *pairs[role])
                ruling = self._serve(channel)
            except (ClosedError, GarbledError):
                ruling = Ruling(self._referee_lost(referee))
            finally:
                self._kill_all()
            submission = self._players[Role.SUBMISSION].process
            if ruling.needs_build and not ruling.withdraw:
                self._raise_for_late_build(submission)
            result = _with_own_kernel_note(ruling.result, submission)
            return Ruling(self._with_logs(result, referee), ceilings=ruling.ceilings, withdraw=ruling.withdraw)

    def cancel(self) -> None:
        self._cancelled = True
        self._kill_all()

    def _kill_all(self) -> None:
        # Together, since the driver takes a tenth of a second to let go of each context.
        with ThreadPoolExecutor() as pool:
            list(pool.map(Confined.kill, list(self._processes)))

    def _add_player(
        self, stack: ExitStack, role: Role, referees_end: socket.socket, players_end: socket.socket
    ) -> None:
        limits, files = (self._limits, self._build.files) if role is Role.SUBMISSION else (self._trusted_limits, {})
        environment = {protocol.ROLE_VARIABLE: role.value, protocol.DEVICE_VARIABLE: self._platform.name}
        with players_end:
            process = self._spawn(
                stack, PLAYER, limits, files, [players_end], {**self._platform.player_environment, **environment}
            )
        self._players[role] = _Player(process, limits, referees_end)

    def _spawn(
        self,
        stack: ExitStack,
        module: str,
        limits: Limits,
        files: Mapping[str, bytes],
        sockets: list[socket.socket],
        environment: Mapping[str, str],
    ) -> Confined:
        access = Access(readable=self._build.readable, gpu=gpu_of(self._job.device), environment=environment)
        descriptors = [each.fileno() for each in sockets]
        process = self._forks.spawn(
            f"{module}:main", limits=limits, access=access, files=files, descriptors=descriptors
        )
        self._processes.append(stack.enter_context(process))
        if self._cancelled:
            process.kill()
        return process

    def _serve(self, channel: Channel) -> Ruling:
        while True:
            match channel.receive():
                case Ruling() as ruling:
                    return ruling
                case protocol.Progress(text):
                    self._progress(text)
                case protocol.Entering(name):
                    self._take_output()
                    if any(case.name == name and case.hidden for case in self._job.cases):
                        self._log_owner = name
                    channel.send(protocol.Entered())
                case protocol.Resume(role):
                    self._players[role].process.resume()
                    channel.send(protocol.Resumed())
                case protocol.Pause(role):
                    self._players[role].process.pause()
                    channel.send(protocol.Paused())
                case protocol.Play(role, timeout):
                    channel.send(protocol.Paused(self._time(self._players[role], timeout)))
                case protocol.CountSentBytes():
                    channel.send(protocol.Counted(self._platform.sent_bytes(self._job.device), time.monotonic()))
                case protocol.Dismiss(role, dying):
                    player = self._players[role]
                    ending = player.process.wait(DYING_SECONDS if dying else 0) or player.process.kill()
                    channel.send(explain_ending(ending, player.limits))

    def _time(self, player: _Player, timeout: float) -> float:
        started = time.perf_counter()
        player.process.resume()
        wait_for(player.answers.fileno(), select.POLLIN, timeout)
        player.process.pause()
        return time.perf_counter() - started

    def _take_output(self) -> None:
        output = self._players[Role.SUBMISSION].process.take_output()
        self._logs[self._log_owner] = _shorten(self._logs.get(self._log_owner, "") + output)

    def _with_logs(self, result: Result, referee: Confined) -> Result:
        self._take_output()
        if result.verdict in (Verdict.PROBLEM_ERROR, Verdict.JUDGE_ERROR):
            reference = self._players.get(Role.REFERENCE)
            own = referee.output() + (reference.process.output() if reference else "")
            failed = result.cases[-1] if result.cases else None
            owner = failed.name if failed and failed.hidden else None
            self._logs[owner] = _shorten(self._logs.get(owner, "") + own)
        cases = tuple(replace(case, log=self._logs.get(case.name, "")) for case in result.cases)
        return replace(result, log=self._logs[None], cases=cases)

    def _referee_lost(self, referee: Confined) -> Result:
        ending = referee.wait(DYING_SECONDS) or referee.kill()
        cause = explain_ending(ending, self._trusted_limits).explanation
        if ending.exit_code == protocol.REFEREE_FAULT:
            return Result.of(Verdict.JUDGE_ERROR, say("The referee failed. This is no fault of the submission."))
        if ending.exceeded or not self._logs:
            text = say("The process that runs the problem's reference ended early.")
            return Result.of(Verdict.PROBLEM_ERROR, text, cause)
        return Result.of(Verdict.JUDGE_ERROR, say("The referee's process ended early."), cause)

    def _raise_for_late_build(self, submission: Confined) -> None:
        try:
            request = submission.read_file(protocol.LATE_BUILD_FILE, LATE_BUILD_BYTES)
        except OSError:
            return
        raise BuildNeeded(request.decode(errors="replace"))


def _with_own_kernel_note(result: Result, submission: Confined) -> Result:
    if result.verdict is not Verdict.ACCEPTED:
        return result
    try:
        submission.read_file(protocol.NO_OWN_KERNEL_FILE, 1)
    except OSError:
        return result
    return result.flagged(Flag.NO_OWN_KERNEL, say("No kernel of its own ran: PyTorch did the work."))


def _shorten(log: str, limit: int = 1 << 16) -> str:
    return log if len(log) <= limit else f"{log[: limit // 2]}\n[...]\n{log[-limit // 2 :]}"
