"""The controller's side of a build."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from kerneljudge.judge.builder.compiling.cache import Cache, default_cache
from kerneljudge.judge.builder.pipeline import Pipeline
from kerneljudge.judge.builder.product import Build, Headers
from kerneljudge.judge.builder.runner import BuildLimits, Runner, compilers_at_once
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.sandbox import ForkServer
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text


class Builder:
    """Several threads may build at once. Together they run one compiler on each core."""

    def __init__(self, forks: ForkServer, cache: Path | None = None, *, limits: BuildLimits | None = None) -> None:
        self._forks = forks
        self._cache = Cache((cache or default_cache()) / "builds")
        self._limits = limits or BuildLimits()
        self._cores = threading.Semaphore(compilers_at_once())
        self._runners: set[Runner] = set()

    def build(
        self,
        problem: Problem,
        submission: Submission,
        device: Device,
        *,
        requests: Sequence[str] = (),
        progress: Callable[[Text], None] | None = None,
        headers: Headers | None = None,
    ) -> Build:
        """`requests` are builds that a player has missed. `headers` allows only that kind, for comparing them."""
        runner = Runner(self._forks, find_toolchain(), self._limits, self._cores)
        self._runners.add(runner)
        try:
            job = Pipeline(runner, self._cache, problem, device, progress or (lambda _: None), headers)
            return job.run(submission, requests)
        finally:
            self._runners.discard(runner)

    def cancel(self) -> None:
        """Every build under way raises BuildCancelled."""
        for runner in self._runners.copy():
            runner.cancel()
