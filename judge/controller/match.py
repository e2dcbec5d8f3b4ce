"""The controller's part in a match: it starts the three processes, does what only it may do to them, and ends them."""

import select
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import msgspec

from kerneljudge.judge.builder import Build
from kerneljudge.judge.builder.kernel_caches import PlayerStart
from kerneljudge.judge.controller.endings import explain_ending
from kerneljudge.judge.controller.residents import IDLE_SECONDS, LIFETIME_SECONDS, Resident, kill_together
from kerneljudge.judge.controller.spare import PLAYER, Player, PlayerRecipe, Spare
from kerneljudge.judge.controller.stalls import LOOK_SECONDS, StallWatch
from kerneljudge.judge.result import Flag, Result, Verdict
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.channel import Channel, ClosedError, GarbledError, wait_for
from kerneljudge.judge.runtime.protocol import MatchJob, Role, Ruling
from kerneljudge.judge.sandbox import Access, Confined, ForkServer, Limits
from kerneljudge.judge.sandbox.memory import player_memory_bytes, problem_memory_bytes
from kerneljudge.judge.sandbox.model import gpu_of
from kerneljudge.judge.text import Text, say

__all__ = ["PLAYER", "REFEREE", "BuildNeeded", "Match"]

REFEREE = "kerneljudge.judge.referee.main"
# What a match may take besides the submission's own time.
JUDGE_SECONDS = 900.0
LONGEST_SECONDS = 3 * 3600.0
LATE_BUILD_BYTES = 32 << 20
# The time for a dying process to be noticed, so that its own ending is reported and not the controller's kill.
DYING_SECONDS = 5.0


class BuildNeeded(Exception):
    """The submission asked for a build that was not foreseen. Build again with this request, and run again."""

    def __init__(self, request: str) -> None:
        super().__init__("the submission needs another build")
        self.request = request


class Match:
    def __init__(
        self,
        forks: ForkServer,
        job: MatchJob,
        build: Build,
        memory_bytes: int | None,
        progress: Callable[[Text], None],
        resident: Resident | None = None,
        start: PlayerStart | None = None,
        reserve: Callable[[int], None] = lambda _: None,
        spare: Spare | None = None,
        had_company: Callable[[], bool] = lambda: False,
        keep_alone: Callable[[], bool] = lambda: True,
    ) -> None:
        """`reserve` and `keep_alone` are as in a `Lane`."""
        self._keep_alone = keep_alone
        self._reserve = reserve
        self._had_company = had_company
        self._spare = spare or Spare()
        self._start = start or PlayerStart(forks, build)
        # From an earlier job. After `play`, the one that can stay for the next.
        self.resident = resident
        self._forks = forks
        self._job = job
        self._build = build
        self._progress = progress
        self._platform = job.device.platform
        self._seconds = JUDGE_SECONDS + 2 * job.time_limit
        self._limits = Limits(memory_bytes=player_memory_bytes(memory_bytes), seconds=self._seconds + IDLE_SECONDS)
        self._trusted_limits = Limits(memory_bytes=problem_memory_bytes(), seconds=LIFETIME_SECONDS + LONGEST_SECONDS)
        self._players: dict[Role, Player] = {}
        self._processes: list[Confined] = []
        self._cancelled = self._stay = False
        # The submission's output by hidden case. None stands for all that is public.
        self._logs: dict[str | None, str] = {}
        self._log_owner: str | None = None

    def play(self, *, stay: bool = False) -> Ruling:
        """Afterwards nothing of it is alive. Only with `stay` may `resident` be, which the caller must then close."""
        self._stay = stay
        ruling = None
        try:
            ruling = self._play()
            return ruling
        finally:
            self._clear_up(ruling)

    def cancel(self) -> None:
        self._cancelled = True
        kill_together(list(self._processes))

    def dismiss_resident(self) -> None:
        if self.resident:
            self.resident.close()
            self.resident = None

    def _play(self) -> Ruling:
        try:
            ruling = self._serve(self._start_processes())
        except (ClosedError, GarbledError):
            ruling = Ruling(self._referee_lost())
        except TimeoutError:
            text = say("The problem's own code did not finish within $seconds s.", seconds=f"{self._seconds:g}")
            ruling = Ruling(Result.of(Verdict.PROBLEM_ERROR, text))
        if staying := self._staying(ruling):
            self._spare.prepare(self._recipe(Role.SUBMISSION, self._job.is_timed))
        kill_together([process for process in self._processes if process not in staying])
        if not (submission := self._players.get(Role.SUBMISSION)):
            return ruling
        if ruling.needs_build and not ruling.withdraw:
            self._raise_for_late_build(submission.process)
        if ruling.result.verdict is Verdict.ACCEPTED:
            self._keep_kernels()
        result = _with_own_kernel_note(ruling.result, submission.process)
        return msgspec.structs.replace(ruling, result=self._with_logs(result))

    def _start_processes(self) -> Channel:
        roles = [Role.SUBMISSION, *([Role.REFERENCE] if self._job.is_timed else [])]
        if resident := self.resident:
            self._processes += resident.processes
            if resident.reference:
                self._players[Role.REFERENCE] = resident.reference
            if resident.reference and self._job.is_timed:
                if all(case in resident.reference_cases for case in self._job.cases):
                    roles.remove(Role.REFERENCE)
                else:
                    self._players.pop(Role.REFERENCE).close()
                    resident.reference = None
        # An untimed job can do with the player of a timed one.
        if spare := self._spare.take([self._recipe(Role.SUBMISSION, timed) for timed in {True, self._job.is_timed}]):
            self._add_player(Role.SUBMISSION, spare)
            roles.remove(Role.SUBMISSION)
            for name, content in self._build.files.items():
                spare.process.write_file(name, content)
        with ExitStack() as stack:
            pairs = {role: tuple(map(stack.enter_context, socket.socketpair())) for role in roles}
            sockets = {Role.SUBMISSION: spare.answers} if spare else {}
            # The referee first: it works out the expected outputs while the driver starts the players.
            channel = self._call_referee(sockets | {role: referees_end for role, (referees_end, _) in pairs.items()})
            for role in reversed(roles):
                files = self._build.files if role is Role.SUBMISSION else {}
                referees_end, players_end = pairs[role]
                self._add_player(role, self._recipe(role, self._job.is_timed).start(referees_end, players_end, files))
        return channel

    def _call_referee(self, sockets: Mapping[Role, socket.socket]) -> Channel:
        if self.resident:
            # If the referee is gone already, serving finds that out.
            with suppress(ClosedError, ConnectionError):
                self.resident.channel.send(protocol.NextJob(self._job, tuple(sockets)))
                for each in sockets.values():
                    self.resident.channel.send_descriptor(each.fileno())
        else:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                referee = self._forks.spawn(
                    f"{REFEREE}:main",
                    limits=self._trusted_limits,
                    access=self._access(self._platform.referee_environment),
                    descriptors=[each.fileno() for each in (theirs, *sockets.values())],
                )
                self._watch(referee)
                channel = Channel(ours.detach(), protocol.RefereeToController, protocol.RULING_BYTES)
            self.resident = Resident(referee, channel)
            channel.tune_for(self._platform.name)
            with suppress(ClosedError):
                channel.send(self._job)
        if Role.REFERENCE in sockets:
            self.resident.reference_cases = self._job.cases
        return self.resident.channel

    def _recipe(self, role: Role, timed: bool) -> PlayerRecipe:
        environment = {protocol.ROLE_VARIABLE: role.value, protocol.DEVICE_VARIABLE: self._platform.name}
        environment |= self._platform.player_environment
        if not timed:
            environment |= self._platform.untimed_environment
        if role is Role.SUBMISSION:
            return PlayerRecipe(self._start.forks, self._limits, self._access(environment))
        return PlayerRecipe(self._forks, self._trusted_limits, self._access(environment))

    def _access(self, environment: Mapping[str, str]) -> Access:
        return Access(readable=self._build.readable, gpu=gpu_of(self._job.device), environment=environment)

    def _add_player(self, role: Role, player: Player) -> None:
        self._players[role] = player
        self._watch(player.process)

    def _watch(self, process: Confined) -> None:
        self._processes.append(process)
        if self._cancelled:
            process.kill()

    def _staying(self, ruling: Ruling | None) -> list[Confined]:
        if self._cancelled or not (self._stay and self.resident and ruling and ruling.kept_bytes is not None):
            return []
        reference = self._players.get(Role.REFERENCE) if ruling.keeps_reference else None
        return [self.resident.referee, *([reference.process] if reference else [])]

    def _clear_up(self, ruling: Ruling | None) -> None:
        staying = self._staying(ruling)
        kill_together([process for process in self._processes if process not in staying])
        kept = None
        for player in self._players.values():
            if player.process in staying:
                kept = player
            else:
                player.close()
        self._processes = []
        if self.resident:
            self.resident.reference, self.resident.kept_bytes = kept, (ruling and ruling.kept_bytes) or 0
            if not staying:
                self.dismiss_resident()

    def _serve(self, channel: Channel) -> Ruling:
        deadline = time.monotonic() + self._seconds + DYING_SECONDS
        while True:
            # Once the submission's output is being set aside, it has been imported and is in a case.
            may_give_way = self._logs and not self._job.is_timed
            match self._unless_stalled(channel, deadline) if may_give_way else channel.receive(_left(deadline)):
                case Ruling() as ruling:
                    return ruling
                case protocol.Progress(text):
                    self._progress(text)
                case protocol.Entering(name):
                    self._take_output()
                    if any(case.name == name and case.hidden for case in self._job.cases):
                        self._keep_kernels()
                        self._log_owner = name
                    channel.send(protocol.Entered(self._had_company()))
                case protocol.Reserve(size):
                    asked_at = time.monotonic()
                    self._reserve(size)
                    deadline += time.monotonic() - asked_at
                    channel.send(protocol.Reserved())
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

    def _unless_stalled(self, channel: Channel, deadline: float) -> Any:
        """The referee's next message. A job that stalls in company fails at once, and so is judged alone."""
        watch = StallWatch(self._processes)
        while _left(deadline) > LOOK_SECONDS:
            with suppress(TimeoutError):
                return channel.receive(LOOK_SECONDS)
            if watch.look() and not self._keep_alone():
                return Ruling(Result.of(Verdict.TIME_LIMIT))
        return channel.receive(_left(deadline))

    def _time(self, player: Player, timeout: float) -> float:
        started = time.perf_counter()
        player.process.resume()
        wait_for(player.answers.fileno(), select.POLLIN, timeout)
        player.process.pause()
        return time.perf_counter() - started

    def _keep_kernels(self) -> None:
        if self._log_owner is None:
            self._start.keep(self._players[Role.SUBMISSION].process)

    def _take_output(self) -> None:
        output = self._players[Role.SUBMISSION].process.take_output()
        self._logs[self._log_owner] = _shorten(self._logs.get(self._log_owner, "") + output)

    def _with_logs(self, result: Result) -> Result:
        self._take_output()
        if result.verdict in (Verdict.PROBLEM_ERROR, Verdict.JUDGE_ERROR) and self.resident:
            reference = self._players.get(Role.REFERENCE)
            own = self.resident.referee.output() + (reference.process.output() if reference else "")
            failed = result.cases[-1] if result.cases else None
            owner = failed.name if failed and failed.hidden else None
            self._logs[owner] = _shorten(self._logs.get(owner, "") + own)
        cases = tuple(replace(case, log=self._logs.get(case.name, "")) for case in result.cases)
        return replace(result, log=self._logs[None], cases=cases)

    def _referee_lost(self) -> Result:
        assert self.resident
        referee = self.resident.referee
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


def _left(deadline: float) -> float:
    return deadline - time.monotonic()


def _shorten(log: str, limit: int = 1 << 16) -> str:
    return log if len(log) <= limit else f"{log[: limit // 2]}\n[...]\n{log[-limit // 2 :]}"
