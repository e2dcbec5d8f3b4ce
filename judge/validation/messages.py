"""What the controller and the inspector say to each other."""

from msgspec import field

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.findings import Finding
from kerneljudge.judge.problem.model import Allclose, CallOptions, Case, Precision
from kerneljudge.judge.runtime.protocol import Message, Progress
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation.report import Trace

# A problem's data files fit.
MESSAGE_BYTES = 1 << 27


class Inspect(Message, kw_only=True):
    reference_name: str
    reference_source: bytes
    cases: tuple[Case, ...]
    precision: Precision | None
    allclose: Allclose | None
    device: Device
    calls: CallOptions = CallOptions()
    data: dict[str, bytes] = field(default_factory=dict)


class Inspected(Message, kw_only=True):
    refusals: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    # A rough time for each timed case.
    reference_us: dict[str, float] = field(default_factory=dict)
    trace: Trace | None = None
    # Whether the device has so little memory to spare that only a run tells if a player can hold the reference.
    is_tight: bool = False


class Fault(Message):
    """The judge's own."""

    text: Text


FromInspector = Progress | Inspected | Fault
