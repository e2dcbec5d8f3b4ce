"""What a match has shown so far, and the result that follows from it."""

from dataclasses import dataclass, field, replace
from statistics import geometric_mean

from kerneljudge.judge.device import platform_named
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.bound import Errors
from kerneljudge.judge.referee.checking.rejection import Rejection, TooLarge
from kerneljudge.judge.referee.timing.statistics import Estimate
from kerneljudge.judge.referee.timing.throughput import Roofline
from kerneljudge.judge.result import CaseResult, Flag, Result, Verdict
from kerneljudge.judge.runtime.protocol import Signal
from kerneljudge.judge.text import Text, say


@dataclass
class Scoresheet:
    # The platform's name.
    device: str
    roofline: Roofline | None = None
    # The case at hand.
    case: Case | None = None
    notes: list[Text] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    flags: list[Flag] = field(default_factory=list)
    _cases: list[CaseResult] = field(default_factory=list)
    _times: list[Estimate] = field(default_factory=list)
    _reference_times: list[Estimate] = field(default_factory=list)
    _public_errors: Errors = field(default_factory=Errors)

    def note(self, text: Text, flag: Flag | None = None) -> None:
        if flag and flag not in self.flags:
            self.flags.append(flag)
        if text not in self.notes:
            self.notes.append(text)

    def record(self, case_run: CaseRun, reference_samples_us: list[float]) -> None:
        task, errors = case_run.task, Errors()
        compared = [pair for pair in zip(case_run.errors, task.bounds, strict=False) if pair[0].comparable]
        for each, _ in compared:
            errors.add(each)
        if not task.case.hidden:
            self._public_errors.add(errors)
        widest = max(task.bounds, key=lambda bound: bound.tolerance)
        case = CaseResult(
            name=task.case.name,
            verdict=Verdict.ACCEPTED,
            hidden=task.case.hidden,
            checked_calls=case_run.checked_calls,
            inputs=task.inputs,
            max_abs_error=errors.max_abs if compared else None,
            mean_abs_error=errors.sum_abs / max(errors.elements, 1) if compared else None,
            accuracy=min((each.accuracy(bound.dtype) for each, bound in compared), default=None),
            allclose=errors.allclose and len(compared) == len(case_run.errors),
            precision=widest.precision,
            tolerance=None if widest.allclose or task.has_checker else widest.tolerance,
            truth=task.truth,
        )
        self._cases.append(self._with_times(case, case_run, reference_samples_us) if case_run.samples_us else case)

    def accepted(self) -> Result:
        errors = self._public_errors
        result = Result.of(
            Verdict.ACCEPTED,
            say("All $count checked calls were right.", count=sum(case.checked_calls for case in self._cases)),
            max_abs_error=errors.max_abs if errors.elements else None,
            mean_abs_error=errors.sum_abs / errors.elements if errors.elements else None,
            accuracy=min((case.accuracy for case in self._cases if case.accuracy is not None), default=None),
            cases=tuple(self._cases),
            notes=tuple(self.notes),
            flags=tuple(self.flags),
            environment=self.environment,
        )
        if not self._times:
            return result
        time, reference_time = map(Estimate.geometric_mean, (self._times, self._reference_times))
        speedup = reference_time / time
        shares = [share for case in self._cases if case.throughput and (share := case.throughput.speed_of_light)]
        return replace(
            result,
            speed_of_light=geometric_mean(shares) if len(shares) == len(self._times) else None,
            speedup=speedup.value,
            speedup_interval=speedup.interval(),
            time_us=time.value,
            time_interval_us=time.interval(),
            reference_time_us=reference_time.value,
        )

    def rejected(self, rejection: Rejection, several_cases: bool) -> Result:
        explanation, diagnostic, cases = rejection.explanation, rejection.diagnostic, self._cases
        if isinstance(rejection, TooLarge):
            self.note(say("The options `--size` and `--shrink` make a problem smaller."), Flag.TOO_LARGE)
        if case := self.case:
            failed = CaseResult(
                name=case.name,
                verdict=rejection.verdict,
                hidden=case.hidden,
                mismatch=rejection.mismatch,
                explanation=explanation,
            )
            cases = [*(each for each in cases if each.name != case.name), failed]
            if case.hidden:
                text = say("It failed in the hidden case $name, whose details only organizers see.", name=case.name)
                explanation, diagnostic = (text,), None
            elif several_cases:
                explanation = (say("It failed in the case $name.", name=case.name), *explanation)
        errors = rejection.errors if case and not case.hidden else None
        return Result.of(
            rejection.verdict,
            *explanation,
            max_abs_error=errors and errors.max_abs,
            mean_abs_error=errors and errors.sum_abs / max(errors.elements, 1),
            diagnostics=(diagnostic,) if diagnostic else (),
            cases=tuple(cases),
            notes=tuple(self.notes),
            flags=tuple(self.flags),
            environment=self.environment,
        )

    def _note_costs(self, case_run: CaseRun) -> None:
        if case_run.waits_for_device and case_run.signal is not Signal.SERIAL:
            text = say("It waits for the GPU inside the call, or launches more kernels than a stream can hold.")
            if case_run.waiting_lines:
                text = say(
                    "It waits for the GPU at $places. Keep values on the GPU, and allocate with torch.",
                    places=", ".join(case_run.waiting_lines),
                )
            self.note(text, Flag.WAITS_FOR_DEVICE)
        if case_run.penalty_us:
            text = say(
                "It copies data to the host or waits for the GPU, so the host could work while the GPU switches "
                "contexts. For that, the case $name is charged $time µs.",
                time=f"{case_run.penalty_us:.1f}",
                name=case_run.task.case.name,
            )
            self.note(text)
        if platform_named(self.device).is_gpu and case_run.signal is Signal.SERIAL:
            text = say(
                "Some of its work is on a stream that is not ordered with the current one, so the host's time counts "
                "too. Have that stream wait for the current one, and the current one for it."
            )
            self.note(text, Flag.WAITS_FOR_DEVICE)

    def _with_times(self, case: CaseResult, case_run: CaseRun, reference_samples_us: list[float]) -> CaseResult:
        noise = platform_named(self.device).noise
        noise_us = noise.run_error_us, noise.jitter_us
        time = Estimate.of_median(case_run.samples_us, *noise_us)
        reference_time = Estimate.of_median(reference_samples_us, *noise_us)
        self._times.append(time)
        self._reference_times.append(reference_time)
        if reference_time.value < noise.shortest_us:
            self.note(say("The case $name is too short to be timed to within 1%.", name=case.name), Flag.TOO_SHORT)
        if not case.hidden:
            self._note_costs(case_run)
        speedup = reference_time / time
        return replace(
            case,
            time_us=time.value,
            reference_time_us=reference_time.value,
            speedup=speedup.value,
            speedup_interval=speedup.interval(),
            samples_us=tuple(round(sample, 2) for sample in case_run.samples_us),
            reference_samples_us=tuple(round(sample, 2) for sample in reference_samples_us),
            wall_time_us=case_run.wall_time_us,
            signal=case_run.signal,
            throughput=self.roofline.throughput(case_run.task, time.value) if self.roofline else None,
        )
