"""How a match ends early."""

import contextlib
import signal
import traceback
from collections.abc import Iterator

import torch

from kerneljudge.judge.referee.checking.bound import Errors
from kerneljudge.judge.result import Diagnostic, Mismatch, Verdict
from kerneljudge.judge.runtime.protocol import Liberty
from kerneljudge.judge.text import Text, say

PROBLEM_CODE_SECONDS = 120


class Rejection(Exception):
    def __init__(
        self,
        verdict: Verdict,
        *explanation: Text,
        needs_build: bool = False,
    ) -> None:
        super().__init__(" ".join(map(str, explanation)))
        self.verdict = verdict
        self.explanation = explanation
        self.mismatch: Mismatch | None = None
        self.errors: Errors | None = None
        self.diagnostic: Diagnostic | None = None
        self.needs_build = needs_build
        # The judge itself may have caused it, so the job is run again without that.
        self.withdraw: Liberty | None = None


class TooLarge(Rejection):
    """The problem does not fit in the device's memory."""

    def __init__(self, text: Text) -> None:
        super().__init__(Verdict.PROBLEM_ERROR, text)


@contextlib.contextmanager
def problem_code(name: str) -> Iterator[None]:
    """Blame the problem, and not the judge or the submission, for what goes wrong inside."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"still running after {PROBLEM_CODE_SECONDS} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PROBLEM_CODE_SECONDS)
    try:
        yield
    except (Rejection, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        traceback.print_exception(error)
        summary = f"{type(error).__name__}: {error}"[:1000]
        text = say("The problem's $name failed: $error", name=name, error=summary)
        raise Rejection(Verdict.PROBLEM_ERROR, text) from error
    finally:
        signal.alarm(0)
