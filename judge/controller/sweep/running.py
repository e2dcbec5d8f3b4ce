"""Tries every setting on the public cases, and judges the best one afresh."""

import time
from collections.abc import Callable
from dataclasses import replace

from kerneljudge.judge.builder import Build
from kerneljudge.judge.controller.sweep.declarations import Setting
from kerneljudge.judge.result import Mode, Result, Sweep, SweepRow, Verdict
from kerneljudge.judge.text import Text, say

# No setting's trial starts later than this, or than the submission's time limit if that is longer.
STARTING_SECONDS = 120.0


def run_settings(
    build: Build,
    mode: Mode,
    time_limit: float,
    *,
    trial: Callable[[Build, Mode], Result],
    final: Callable[[Build], Result],
    progress: Callable[[Text], None],
) -> Result:
    """The best of many noisy timings is too good, so the trials only choose: every figure comes from the final run."""
    started = time.monotonic()
    deadline = started + max(STARTING_SECONDS, time_limit)
    trial_mode = Mode.TEST if mode is Mode.TEST else Mode.BENCHMARK
    rows = []
    for number, variant in enumerate(build.variants, 1):
        result = variant.build.failure
        if not result and time.monotonic() < deadline:
            progress(say("Trying setting $number of $count", number=number, count=len(build.variants)))
            result = trial(variant.build, trial_mode)
            if result.verdict is Verdict.JUDGE_ERROR:
                result = trial(variant.build, trial_mode)
            if result.verdict is Verdict.PROBLEM_ERROR:
                # The other settings would meet it too.
                deadline = started
        rows.append(_row(variant.setting, result))
    ranked = sorted(zip(rows, build.variants, strict=True), key=lambda pair: _rank(pair[0]))
    chosen = next(variant for _, variant in ranked if not variant.build.failure)
    progress(say("Judging the best setting"))
    result = final(chosen.build)
    return replace(
        result,
        sweep=Sweep(parameters=tuple(chosen.setting), rows=tuple(row for row, _ in ranked), chosen=chosen.setting),
        build_seconds=build.seconds,
        device_seconds=time.monotonic() - started,
    )


def _row(setting: Setting, result: Result | None) -> SweepRow:
    if result is None:
        return SweepRow(setting=setting, verdict=None)
    return SweepRow(
        setting=setting,
        verdict=result.verdict,
        explanation=() if result.verdict is Verdict.ACCEPTED else result.explanation,
        time_us=result.time_us,
        speedup=result.speedup,
        speedup_interval=result.speedup_interval,
    )


def _rank(row: SweepRow) -> tuple[int, float]:
    """A setting that has not been shown wrong goes before those that have."""
    order = {Verdict.ACCEPTED: 0, Verdict.JUDGE_ERROR: 1, None: 2}
    return order.get(row.verdict, len(order)), -(row.speedup or 0.0)
