"""The referee's entry point. It stays for later jobs of the same problem version, until the controller ends it."""

import os
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from platform import python_version
from types import ModuleType

import msgspec
import torch
from msgspec.structs import replace

from kerneljudge.judge.referee.buffer_plan import needed_bytes
from kerneljudge.judge.referee.checking.oracle import LARGE_WEIGHT_BYTES
from kerneljudge.judge.referee.checking.rejection import Rejection, TooLarge, problem_code
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.hardening.choice import hardened
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.schedule import Schedule
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.soundness.examination import doubts_of_the_truth
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.referee.timing.throughput import Roofline
from kerneljudge.judge.result import Flag, Verdict
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.models import prepare_process, set_precision
from kerneljudge.judge.runtime.protocol import MatchJob, NextJob, Progress, Role, Ruling
from kerneljudge.judge.runtime.reference import load_reference
from kerneljudge.judge.text import Text, say

# After any other verdict, the referee or the reference's player may be in no state to go on.
ORDERLY_VERDICTS = frozenset(Verdict) - {Verdict.PROBLEM_ERROR, Verdict.JUDGE_ERROR, Verdict.MEMORY_LIMIT}
# Of a process with torch in it, or of its CUDA context.
PROCESS_BYTES = 768 << 20
# Of the device's memory. It is enough for one run of the reference, if a whole job fits at all.
FIRST_LOOK_SHARE = 0.5


@dataclass(frozen=True)
class _Surveyed:
    task: Task
    notes: list[tuple[Text, Flag | None]]


class Referee:
    """What it keeps between jobs was worked out before any submission ran, or holds for the reference alone."""

    def __init__(self, controller: Channel, platform: str) -> None:
        self._controller = controller
        self._platform = platform
        self._runtime = runtime_of(platform)
        self._started = False
        self._harmless_failures = 0
        self._module: ModuleType | None = None
        self._surveyed: dict[bytes, _Surveyed] = {}
        self._players: dict[Role, PlayerHandle] = {}

    def rule(self, job: MatchJob, sockets: Mapping[Role, int]) -> Ruling:
        """`sockets` has those of the new players."""
        for role, descriptor in sockets.items():
            self._let_go(role)
            self._players[role] = PlayerHandle(role, descriptor, self._controller, self._platform)
        sheet, failed_allocations = Scoresheet(self._platform), self._failed_allocations()
        try:
            self._play(job, sheet, [self._players[role] for role in sockets])
            ruling = Ruling(sheet.accepted(), ceilings=sheet.roofline.ceilings if sheet.roofline else None)
        except Rejection as rejection:
            ruling = _ruling(job, sheet, rejection)
        except torch.OutOfMemoryError:
            ruling = _ruling(job, sheet, _out_of_memory(self._players[Role.SUBMISSION]))
        if ruling.result.verdict not in ORDERLY_VERDICTS or not self._runtime.is_idle():
            return ruling
        ruling = replace(ruling, lacked_memory=self._failed_allocations() > failed_allocations)
        return self._with_what_stays(job, ruling)

    def tidy_up(self, ruling: Ruling) -> None:
        self._let_go(Role.SUBMISSION)
        if not ruling.keeps_reference:
            self._let_go(Role.REFERENCE)
        for surveyed in self._surveyed.values():
            surveyed.task.release()
        self._runtime.trim()

    def _play(self, job: MatchJob, sheet: Scoresheet, newcomers: list[PlayerHandle]) -> None:
        self._start(job)
        for player in newcomers:
            player.wake()
        sheet.environment.update(torch=str(torch.__version__), python=python_version(), **self._runtime.describe())
        tasks = []
        for sheet.case in job.cases:
            key = msgspec.msgpack.encode(sheet.case)
            if key not in self._surveyed:
                self._surveyed[key] = self._survey(job, sheet)
            tasks.append(self._surveyed[key].task)
            for text, flag in self._surveyed[key].notes:
                sheet.note(text, flag)
        sheet.case = None

        self._reserve(job, needed_bytes(tasks))
        for player in newcomers:
            player.greet()
        sheet.roofline = Roofline(job)
        schedule: Schedule = job.device.platform.load("schedule")(job, tasks, self._controller, sheet)
        schedule.run(self._players[Role.SUBMISSION], self._players[Role.REFERENCE] if job.is_timed else None)

    def _start(self, job: MatchJob) -> None:
        if self._started:
            return
        if obstacle := self._runtime.obstacle():
            raise Rejection(Verdict.JUDGE_ERROR, obstacle)
        self._runtime.warm_up(job.device)
        prepare_process(self._platform)
        set_precision(job.precision)
        self._started = True

    def _survey(self, job: MatchJob, sheet: Scoresheet) -> _Surveyed:
        case = sheet.case
        assert case
        if self._module is None:
            self._controller.send(Progress(say("Working out the expected outputs")))
            # A fault in the import belongs to no case.
            sheet.case = None
            with problem_code("import"):
                self._module = load_reference(job.reference_name, job.reference_source, job.data)
            sheet.case = case
        arguments = self._module, case, job.device, job.precision, job.allclose, job.calls
        task = self._first_look(job, partial(Task, *arguments))
        self._reserve(job, needed_bytes([task]))
        notes: list[tuple[Text, Flag | None]] = []
        if job.calls.harden:
            self._controller.send(Progress(say("Choosing hardened inputs")))
            task, hardening = hardened(task, *arguments)
            notes += [] if case.hidden else [(hardening, None)]
        hidden = say("This problem is weak in its hidden case $name.", name=case.name)
        notes += [(hidden if case.hidden else warning, Flag.WEAK_PROBLEM) for warning in survey(task)]
        notes += [] if case.hidden else [(finding.text, None) for finding in doubts_of_the_truth(task)]
        if len(job.cases) > 1:
            task.release()
        return _Surveyed(task, notes)

    def _first_look(self, job: MatchJob, make_task: Callable[[], Task]) -> Task:
        """Only this shows what a case needs. So several large problems may begin together, and find no room."""
        before = self._runtime.failed_allocations()
        try:
            return make_task()
        except torch.OutOfMemoryError:
            if job.is_timed:
                raise
        # Nothing is left of that try.
        self._harmless_failures += self._runtime.failed_allocations() - before
        self._reserve(job, int(FIRST_LOOK_SHARE * job.device.memory_bytes))
        return make_task()

    def _failed_allocations(self) -> int:
        return self._runtime.failed_allocations() - self._harmless_failures

    def _reserve(self, job: MatchJob, size: int) -> None:
        if not job.is_timed:
            # One that has to wait must hold next to nothing.
            self._runtime.trim()
            self._controller.send(protocol.Reserve(size))
            self._controller.receive()

    def _with_what_stays(self, job: MatchJob, ruling: Ruling) -> Ruling:
        weight_bytes = [surveyed.task.weight_bytes for surveyed in self._surveyed.values()]
        # Large weights are let go. Small ones stay, with their copy in float64.
        own_bytes = PROCESS_BYTES + 3 * sum(size for size in weight_bytes if size <= LARGE_WEIGHT_BYTES)
        reference = self._players.get(Role.REFERENCE)
        if reference and reference.model and not reference.dismissed:
            both_bytes = own_bytes + PROCESS_BYTES + reference.buffer.size + max(weight_bytes)
            if both_bytes <= protocol.KEPT_SHARE * job.device.memory_bytes:
                return replace(ruling, kept_bytes=both_bytes, keeps_reference=True)
        return replace(ruling, kept_bytes=own_bytes)

    def _let_go(self, role: Role) -> None:
        if player := self._players.pop(role, None):
            player.close()


def main(controller_socket: int, submission_socket: int, reference_socket: int | None = None) -> None:
    controller = Channel(controller_socket, protocol.ControllerToReferee, protocol.REFEREE_MESSAGE_BYTES)
    job: MatchJob = controller.receive()
    controller.tune_for(job.device.platform.name)
    referee = Referee(controller, job.device.platform.name)
    sockets = {Role.SUBMISSION: submission_socket}
    if reference_socket is not None:
        sockets[Role.REFERENCE] = reference_socket
    try:
        while True:
            ruling = referee.rule(job, sockets)
            controller.send(ruling)
            if ruling.kept_bytes is None:
                # Not a normal exit, which would wait for a stream that may be held for good.
                os._exit(0)
            referee.tidy_up(ruling)
            # A job that ended early may have left an answer unread.
            while not isinstance(message := controller.receive(), NextJob):
                pass
            job, sockets = message.job, {role: controller.receive_descriptor() for role in message.players}
    except Exception:
        traceback.print_exc()
        os._exit(protocol.REFEREE_FAULT)


def _ruling(job: MatchJob, sheet: Scoresheet, rejection: Rejection) -> Ruling:
    if rejection.needs_build and sheet.case and sheet.case.hidden:
        # The build's source, which comes back in its log and its files, could carry the case's sizes.
        text = say(
            "It asked for a new build in a hidden case. Build when the file is imported, in __init__ or in the first "
            "call, with source that does not depend on the input's shape."
        )
        sheet.case = None
        rejection = Rejection(Verdict.RULE_VIOLATION, text)
    return Ruling(
        sheet.rejected(rejection, several_cases=len(job.cases) > 1), rejection.needs_build, withdraw=rejection.withdraw
    )


def _out_of_memory(submission: PlayerHandle) -> Rejection:
    if submission.model is Role.SUBMISSION:
        text = say("It took so much of the GPU's memory that none was left to check its output. Allocate less.")
        return Rejection(Verdict.MEMORY_LIMIT, text)
    text = say("The problem does not fit in this device's memory, beside the judge's own copy of inputs and outputs.")
    return TooLarge(text)
