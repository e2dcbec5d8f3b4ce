"""Runs a request's compiler steps through the cache, side by side."""

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass

from kerneljudge.judge.builder.compiling.cache import Cache, content_key
from kerneljudge.judge.builder.messages.diagnostics import first_error
from kerneljudge.judge.builder.runner import BuildCancelled, Outcome, Runner
from kerneljudge.judge.runtime.loading.request import Request

# After one source has failed, the others get this long to add their own errors.
_GRACE_SECONDS = 1.0
_OF_THIS_MACHINE = re.compile("No such file|No space left|Disk quota exceeded")


@dataclass(frozen=True)
class Step:
    argv: list[str]
    files: Mapping[str, bytes]
    product: str


class Steps:
    def __init__(self, runner: Runner, cache: Cache, request: Request) -> None:
        self._runner = runner
        self._cache = cache
        self._request = request
        self.all_cached = True

    def run(self, step: Step) -> Outcome:
        return self._run(step, self._runner)

    def run_until_failure(self, sources: Sequence[str], step_of: Callable[[str], Step]) -> dict[str, Outcome]:
        """By source, in their order. Those that were given up after another's failure are missing."""
        branch = self._runner.branch()
        with ThreadPoolExecutor(len(sources)) as pool:
            try:
                futures = {source: pool.submit(self._run, step_of(source), branch) for source in sources}
                if not all(future.result().succeeded for future in as_completed(futures.values())):
                    wait(futures.values(), _GRACE_SECONDS)
            finally:
                branch.cancel()
        return {
            source: future.result()
            for source, future in futures.items()
            if not isinstance(future.exception(), BuildCancelled)
        }

    def _run(self, step: Step, runner: Runner) -> Outcome:
        """A step sees nothing but what its key covers, so whatever it does, it can only spoil its own entry."""
        tools = runner.toolchain
        processor = tools.processor if any("=native" in flag for flag in step.argv) else None
        key = content_key(tools.fingerprint, processor, step.argv, step.files)
        if outcome := self._cache.get(key, Outcome):
            return outcome
        self.all_cached = False
        outcome = runner.command(step.argv, step.files, step.product)
        # A failure that is not about a line of the source may be this machine's, and pass.
        error = None if outcome.ending.exceeded else first_error(outcome.log, self._request)
        if outcome.succeeded or (error and error.file and not _OF_THIS_MACHINE.search(outcome.log)):
            self._cache.put(key, outcome)
        return outcome
