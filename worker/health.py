"""Whether a worker is fit for jobs. One that is not is set aside, and examined again until it is."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from statistics import median

import structlog

from kerneljudge.contest.settings import MEBIBYTE
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.engine import Cancelled
from kerneljudge.judge.sandbox import SandboxError
from kerneljudge.judge.text import Text, say
from kerneljudge.worker.settings import WorkerSettings

RETEST_SECONDS = 10.0
# Times are compared to about a microsecond, so a smaller change of the control kernel is noise.
LEAST_DRIFT_US = 2.0
LEAST_FREE_FILES = 2000

log = structlog.get_logger()


class Health:
    """A builder's: all that it needs is a sandbox."""

    def __init__(self, settings: WorkerSettings, judge: Backend) -> None:
        self._judge = judge
        self.control_us: float | None = None
        self._settings = settings
        self._finding: Text | None = None
        self._due = 0.0
        self._examining = self._abandoned = False

    def glance(self) -> Text | None:
        """What can be seen in a millisecond, before and after each job."""
        return None

    def lack_of_room(self) -> Text | None:
        """In the temporary folder, where every sandbox has its files."""
        room = os.statvfs(folder := tempfile.gettempdir())
        free, wanted = room.f_bavail * room.f_frsize, self._settings.least_scratch_bytes
        if free >= wanted and (room.f_favail >= LEAST_FREE_FILES or not room.f_files):
            return None
        return say(
            "$folder is full: a worker needs room there for $wanted MiB and $files files.",
            folder=folder,
            files=LEAST_FREE_FILES,
            wanted=wanted // MEBIBYTE,
        )

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def suspect(self) -> None:
        self._due = 0.0

    def complaint(self) -> Text | None:
        return self.lack_of_room() or self.glance() or self._finding

    def abandon(self) -> None:
        """From any thread, for a worker that stops: end the examination in progress, and begin no other."""
        self._abandoned = True
        if self._examining:
            self._judge.cancel()

    def examine(self) -> None:
        if self._abandoned:
            return
        self._examining = True
        try:
            self._judge.try_protections(quick=True).require()
            if self._abandoned:
                return
            self._finding = self.glance() or self._test()
        except Cancelled:
            return
        except SandboxError as error:
            self._finding = say("This worker cannot confine code. $reason", reason=error)
        except Exception as error:
            log.exception("the self-test broke")
            self._finding = say("The self-test could not run: $error", error=error)
        finally:
            self._examining = False
        self._due = time.monotonic() + (RETEST_SECONDS if self._finding else self._settings.self_test_seconds)

    def _test(self) -> Text | None:
        """What is tested beyond the sandbox."""
        return None


class RunnerHealth(Health):
    def __init__(self, settings: WorkerSettings, judge: Backend, peers: Callable[[], Sequence[float]]) -> None:
        """`peers` gives the control kernel's time on the board's other devices."""
        super().__init__(settings, judge)
        self._peers = peers
        self._first_control_us: float | None = None
        # A cpu's pace varies with whatever else the machine does, so only the self-test applies to it.
        self._watched = judge.device.platform.is_gpu and not settings.shared_gpu

    def glance(self) -> Text | None:
        return self._judge.complaint() if self._watched else None

    def _test(self) -> Text | None:
        test = self._judge.self_test()
        if not test.passed:
            return say("The self-test failed. $findings", findings=" ".join(map(str, test.findings)))
        self.control_us = test.control_us
        if not self._watched or test.control_us is None:
            return None
        self._first_control_us = self._first_control_us or test.control_us
        return drift(test.control_us, self._first_control_us, self._peers(), self._settings.control_drift)


def drift(control_us: float, first_us: float, peers_us: Sequence[float], allowed: float) -> Text | None:
    """Two or more peers outvote a device. With fewer there is no telling who is off, and it answers to its own past."""
    expected = median([control_us, *peers_us]) if len(peers_us) >= 2 else first_us
    if abs(control_us - expected) <= max(allowed * expected, LEAST_DRIFT_US):
        return None
    return say(
        "The control kernel took $control µs, and should take $expected µs.",
        control=f"{control_us:.1f}",
        expected=f"{expected:.1f}",
    )
