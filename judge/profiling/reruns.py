"""The controller's part in a rerun: it starts the sandbox, and reads what is left in it."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from kerneljudge.judge.builder import Build, BuildCancelled, Extension
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB
from kerneljudge.judge.problem.model import Case, Problem
from kerneljudge.judge.profiling.messages import CALLS_FILE, SCRIPT_FILE, TRACE_FILE, Script, Trace
from kerneljudge.judge.sandbox import Access, Confined, ForkServer, Limits, run_command
from kerneljudge.judge.sandbox.memory import player_memory_bytes
from kerneljudge.judge.sandbox.model import gpu_of
from kerneljudge.judge.text import Text

RERUN = "kerneljudge.judge.profiling.process"
# What a rerun may take besides the submission's own time: the reference, and the profiler's or tool's start.
EXTRA_SECONDS = 60.0
LOOK_SECONDS = 0.2
TOOL_LOG = "tool.log"
FILE_BYTES = 16 * MIB
MOST_TRITON_KERNELS = 32
# A program that starts in a sandbox can read the judge's folder, but not the package around it, nor the library.
_PACKAGE = {
    "kerneljudge/__init__.py": b"",
    "kerneljudge/problems/__init__.py": b"",
    "kerneljudge/judge/__init__.py": f"__path__ = [{str(Path(__file__).resolve().parents[1])!r}]".encode(),
}


@dataclass(frozen=True)
class Traced:
    trace: Trace
    # What Triton compiled, by the names in the trace.
    files: dict[str, bytes]


class Reruns:
    """Those of one built submission, one at a time. After `cancel`, they raise BuildCancelled."""

    def __init__(
        self,
        forks: ForkServer,
        device: Device,
        problem: Problem,
        build: Build,
        time_limit: float,
        progress: Callable[[Text], None] = lambda _: None,
    ) -> None:
        self.progress = progress
        self.device = device
        self.problem = problem
        self.build = build
        self._forks = forks
        # The reference and the inputs are in the same process, so a problem's tight limit would not do.
        memory_bytes = max(player_memory_bytes(problem.memory_limit_bytes), player_memory_bytes(None))
        self._limits = Limits(memory_bytes=memory_bytes, seconds=time_limit + EXTRA_SECONDS)
        self._access = Access(readable=build.readable, gpu=gpu_of(device))
        self._lock = threading.Lock()
        self._running: Confined | None = None
        self._cancelled = False

    @property
    def can_run_tools(self) -> bool:
        return self._forks.layers.allows_debuggers

    def extension_with(self, symbol: str) -> Extension | None:
        return next((each for each in self.build.extensions if symbol in each.kernels), None)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._running:
                self._running.kill()

    def trace(self, cases: Sequence[Case], calls: int, *, control: bool = False) -> Traced | None:
        """None if the rerun did not get to its end."""
        files = self._files(cases, calls, control)
        entry = f"{RERUN}:trace"
        with self._ended(
            lambda: self._forks.spawn(entry, limits=self._limits, access=self._access, files=files)
        ) as confined:
            try:
                trace = msgspec.json.decode(_read(confined, TRACE_FILE), type=Trace)
            except (msgspec.DecodeError, ValueError, RecursionError):
                return None
            if len(trace.cases) != len(cases):
                return None
            stems = dict.fromkeys(each.triton_files for each in trace.cases[0].activities if each.triton_files)
            names = [stem + suffix for stem in list(stems)[:MOST_TRITON_KERNELS] for suffix in (".ptx", ".cubin")]
            return Traced(trace, {name: _read(confined, name, 2 * MIB) for name in names})

    def under_tool(
        self,
        tool: Path,
        options: Sequence[str],
        case: Case,
        calls: int,
        environment: Mapping[str, str],
        until: bytes | None = None,
        readable: Sequence[Path] = (),
    ) -> str:
        """What a tool that runs the rerun as its child wrote to the file that `--log-file` names.

        It is ended early once that holds `until`.
        """
        argv = [str(tool), "--log-file", TOOL_LOG, *options, sys.executable, "-m", RERUN]
        files = self._files([case], calls, control=False) | _PACKAGE
        access = replace(
            self._access, readable=(*self._access.readable, tool, *readable), environment=environment, debugger=True
        )
        with self._ended(
            lambda: self._forks.run_command(argv, limits=self._limits, access=access, files=files), until
        ) as confined:
            return _read(confined, TOOL_LOG).decode(errors="replace")

    def dump(self, cuobjdump: Path, option: str, binary: bytes, access: Access | None = None) -> str:
        """A binary of the submission's is no safer to parse than to run, so this is confined too."""
        argv = ["sh", "-c", '"$0" "$1" binary > listing', str(cuobjdump), option]
        allowed, limits = access or Access(readable=self.build.readable), Limits(seconds=EXTRA_SECONDS)
        with self._ended(
            lambda: run_command(argv, limits=limits, access=allowed, files={"binary": binary})
        ) as confined:
            return _read(confined, "listing").decode(errors="replace")

    def _files(self, cases: Sequence[Case], calls: int, control: bool) -> dict[str, bytes]:
        script = Script(
            reference_name=self.problem.reference,
            reference_source=self.problem.files[self.problem.reference],
            precision=self.problem.precision,
            device=self.device,
            cases=tuple(cases),
            calls=calls,
            symbols=tuple(symbol for extension in self.build.extensions for symbol in extension.kernels),
            control=control,
            options=self.problem.calls,
        )
        with_data = {SCRIPT_FILE: msgspec.msgpack.encode(msgspec.structs.replace(script, data=self.problem.data))}
        if control:
            return with_data
        drawn = {CALLS_FILE: self._draw_calls(with_data)} if self.problem.data else {}
        return self.build.files | drawn | {SCRIPT_FILE: msgspec.msgpack.encode(script)}

    def _draw_calls(self, files: Mapping[str, bytes]) -> bytes:
        entry = f"{RERUN}:draw_calls"
        with self._ended(
            lambda: self._forks.spawn(entry, limits=self._limits, access=self._access, files=files)
        ) as confined:
            return _read(confined, CALLS_FILE, self._limits.disk_bytes)

    @contextlib.contextmanager
    def _ended(self, start: Callable[[], Confined], until: bytes | None = None) -> Iterator[Confined]:
        with start() as confined:
            with self._lock:
                self._running = confined
                if self._cancelled:
                    confined.kill()
            while not confined.wait(LOOK_SECONDS if until else None):
                if until and until in _read(confined, TOOL_LOG):
                    confined.kill()
            with self._lock:
                self._running = None
            if self._cancelled:
                raise BuildCancelled
            yield confined


def _read(confined: Confined, name: str, limit: int = FILE_BYTES) -> bytes:
    try:
        return confined.read_file(name, limit)
    except (OSError, ValueError):
        return b""
