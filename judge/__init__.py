"""A problem and a submission go in, a verdict comes out. Importing this loads no torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from kerneljudge.judge.feedback import feedback
from kerneljudge.judge.options import OptionError, Options
from kerneljudge.judge.result import CaseResult, Flag, Mode, Result, Verdict

if TYPE_CHECKING:
    from kerneljudge.judge.device import Device, DeviceKind, NoDeviceError
    from kerneljudge.judge.engine import BuildNeeded, Cancelled, Judge, judge
    from kerneljudge.judge.problem import Problem, ProblemError, load_problem, with_options
    from kerneljudge.judge.submission import Submission, SubmissionError

__all__ = [
    "BuildNeeded",
    "Cancelled",
    "CaseResult",
    "Device",
    "DeviceKind",
    "Flag",
    "Judge",
    "Mode",
    "NoDeviceError",
    "OptionError",
    "Options",
    "Problem",
    "ProblemError",
    "Result",
    "Submission",
    "SubmissionError",
    "Verdict",
    "feedback",
    "judge",
    "load_problem",
    "with_options",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """On first use, so that a client which only reads results does not load the sandbox and the builder."""
        if name in __all__:
            for module in ("device", "submission", "problem", "engine"):
                if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
