"""Builds every setting, side by side, into one `Build` that can travel to a runner."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from kerneljudge.judge.builder import Build
from kerneljudge.judge.builder.product import Variant
from kerneljudge.judge.builder.runner import compilers_at_once
from kerneljudge.judge.controller.sweep.declarations import Setting, find_parameters
from kerneljudge.judge.files import MIB, pack_zip, suffix
from kerneljudge.judge.result import Result, Sweep, SweepRow, Verdict
from kerneljudge.judge.submission import Submission, SubmissionError
from kerneljudge.judge.text import Text, say

MOST_BYTES = 128 * MIB
# No setting's build starts later than this.
STARTING_SECONDS = 600.0


def build_settings(
    submission: Submission, build_one: Callable[[Submission], Build], progress: Callable[[Text], None]
) -> Build:
    """A file that declares no parameter gets its one plain build."""
    try:
        files = submission.files()
        parameters = find_parameters(files)
        settings = parameters.settings()
    except SubmissionError as error:
        return Build(failure=Result.of(Verdict.COMPILE_ERROR, error.text))

    def build_noted(source: Submission) -> Build:
        build = build_one(source)
        return replace(build, notes=(*parameters.notes, *build.notes))

    if not parameters.declarations:
        return build_noted(submission)

    if suffix(submission.name) == ".json":
        submission = replace(submission, filename="solution.zip", content=pack_zip(files))
    started, stored, counting = time.monotonic(), 0, threading.Lock()

    def build_variant(setting: Setting) -> Variant:
        nonlocal stored
        if stored <= MOST_BYTES and time.monotonic() - started < STARTING_SECONDS:
            changed = parameters.apply(setting, files)
            content = pack_zip(changed) if suffix(submission.name) == ".zip" else changed[submission.name]
            try:
                build = build_noted(replace(submission, content=content))
            except SubmissionError as error:
                build = Build(failure=Result.of(Verdict.COMPILE_ERROR, error.text))
            with counting:
                stored += len(build.to_bytes())
                if stored <= MOST_BYTES:
                    return Variant(setting, build)
        return Variant(setting, _over_the_limit())

    progress(say("Building $count settings", count=len(settings)))
    pool = ThreadPoolExecutor(compilers_at_once())
    try:
        variants = tuple(pool.map(build_variant, settings))
    finally:
        # After Ctrl-C, closing the judge is what ends the builds under way.
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)
    return _gathered(variants, time.monotonic() - started)


def _over_the_limit() -> Build:
    text = say(
        "It was not built: a sweep's builds may take $seconds s and $size MiB in all.",
        seconds=f"{STARTING_SECONDS:g}",
        size=MOST_BYTES // MIB,
    )
    return Build(failure=Result.of(Verdict.COMPILE_ERROR, text))


def _gathered(variants: tuple[Variant, ...], seconds: float) -> Build:
    failures = [variant.build.failure for variant in variants if variant.build.failure]
    if own_fault := next((failure for failure in failures if failure.verdict is Verdict.JUDGE_ERROR), None):
        return Build(failure=own_fault, seconds=seconds)
    if len(failures) < len(variants):
        return Build(variants=variants, seconds=seconds)
    rows = tuple(
        SweepRow(setting=variant.setting, verdict=failure.verdict, explanation=failure.explanation)
        for variant, failure in zip(variants, failures, strict=True)
    )
    sweep = Sweep(parameters=tuple(rows[0].setting), rows=rows, chosen=rows[0].setting)
    return Build(failure=replace(failures[0], sweep=sweep, build_seconds=seconds), seconds=seconds)
