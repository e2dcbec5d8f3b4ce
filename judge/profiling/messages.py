"""What a rerun is told, and what it reports."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import CallOptions, Case, Precision

SCRIPT_FILE, TRACE_FILE = ".rerun", ".trace"
CALLS_FILE = ".calls.pt"
MOST_ACTIVITIES = 4096
LONGEST_NAME = 2000

Name = Annotated[str, Meta(max_length=LONGEST_NAME)]
Count = Annotated[int, Meta(ge=0, le=1 << 40)]
Positive = Annotated[int, Meta(ge=1, le=1 << 40)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Extent = Annotated[tuple[Count, ...], Meta(max_length=3)]


class Script(Struct, frozen=True, kw_only=True):
    reference_name: str
    reference_source: bytes
    precision: Precision | None
    device: Device
    cases: tuple[Case, ...]
    calls: int
    # The mangled names of the kernels that the judge compiled.
    symbols: tuple[str, ...]
    # Rerun the reference, to learn whether the profiler works here at all.
    control: bool = False
    options: CallOptions = CallOptions()
    # Only for the process that draws the calls, in which no submission runs.
    data: dict[str, bytes] = {}


class Kind(StrEnum):
    KERNEL = "kernel"
    COPY = "copy"
    # On `cpu`: an operator of torch that no other one called, and all the time outside of them.
    OPERATOR = "operator"
    REST = "rest"


class Activity(Struct, frozen=True, kw_only=True):
    """Launches that are alike. Their number and their time are for one call."""

    kind: Kind
    name: Name
    launches: Amount = 0.0
    time_us: Amount = 0.0
    # Set if the judge or Triton compiled it.
    symbol: Annotated[str, Meta(max_length=LONGEST_NAME, pattern=r"^\w*\Z")] = ""
    # If Triton compiled it: its .ptx and .cubin files in the scratch folder, less the suffix.
    triton_files: Name = ""
    # The innermost operator of torch that launched it.
    operator: Name = ""
    grid: Extent = ()
    block: Extent = ()
    registers: Count | None = None
    shared_bytes: Count | None = None


class Multiprocessor(Struct, frozen=True, kw_only=True):
    threads: Annotated[int, Meta(ge=32, le=1 << 20)]
    blocks: Positive
    registers: Positive
    shared_bytes: Positive
    # What the driver takes for each block.
    reserved_shared_bytes: Count


class CaseTrace(Struct, frozen=True, kw_only=True):
    activities: Annotated[tuple[Activity, ...], Meta(max_length=MOST_ACTIVITIES)]
    # Every operator of torch that ran, at any depth.
    operators: Annotated[frozenset[Name], Meta(max_length=MOST_ACTIVITIES)]
    # On `cpu` only.
    own_code_ran: bool
    calls: Positive


class Trace(Struct, frozen=True):
    cases: tuple[CaseTrace, ...]
    multiprocessor: Multiprocessor | None = None
