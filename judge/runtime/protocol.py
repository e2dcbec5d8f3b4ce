"""Every message of a match. Only the referee's messages to a player may hold a pickle."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from kerneljudge.judge.device import Device
from kerneljudge.judge.options import Dtype
from kerneljudge.judge.problem.model import Allclose, Arithmetic, CallOptions, Case, Precision
from kerneljudge.judge.problem.roofline import Ceilings
from kerneljudge.judge.result import Diagnostic, Mode, Result, Verdict
from kerneljudge.judge.text import Text

# A deep network's gradients count too.
MAX_OUTPUTS = 2048
MAX_DIMENSIONS = 25
PLAYER_MESSAGE_BYTES = 1 << 20
REFEREE_MESSAGE_BYTES = 1 << 32
RULING_BYTES = 1 << 24
# The exit status of a referee that met a fault in its own code.
REFEREE_FAULT = 70
# Of a device's memory, for the processes that stay between jobs.
KEPT_SHARE = 0.125
# A request can be larger than a message, so the player leaves it in its scratch folder.
LATE_BUILD_FILE = ".late-build"
# Left there by a submission's player that has seen no code of the submission's own run.
NO_OWN_KERNEL_FILE = ".no-own-kernel"
ROLE_VARIABLE, DEVICE_VARIABLE = "KERNELJUDGE_ROLE", "KERNELJUDGE_DEVICE"

Count = Annotated[int, Meta(ge=0, le=1 << 48)]
Dimensions = Annotated[tuple[Count, ...], Meta(max_length=MAX_DIMENSIONS)]


class Role(StrEnum):
    REFERENCE = "reference"
    SUBMISSION = "submission"


class Signal(StrEnum):
    """When a player says that its call is done. Each is safe for more programs than the one before, and costs more."""

    # Before the queued work. The referee still gets the GPU back only when the player's context is idle.
    EARLY = "early"
    # After the work on the default stream.
    LATE = "late"
    # `forward` starts once the input is there, and the signal follows a wait for the whole device.
    SERIAL = "serial"


class Liberty(StrEnum):
    """What the judge does to a submission that a plain script would not. None of it may decide a verdict."""

    # Calls back to back on one input, for the wall time.
    REPEATS = "repeats"
    # A wait for the device returns at once.
    FREE_WAITS = "free_waits"
    FREE_WAITS_OF_REFERENCE = "free_waits_of_reference"
    # The trusted processes of earlier jobs stay, and hold some of the memory.
    RESIDENTS = "residents"
    # Other untimed jobs use the device too.
    COMPANY = "company"


class Message(Struct, tag=True):
    pass


class TensorPlace(Struct, frozen=True, array_like=True):
    """A dense tensor in the shared buffer."""

    offset: Count
    dtype: Annotated[str, Meta(max_length=32)]
    shape: Dimensions
    strides: Dimensions


class Weight(Struct, frozen=True):
    name: str
    dtype: str
    shape: tuple[int, ...]
    # The constant that it started as, if the referee has drawn other values for it.
    start: float | None


class AnswerPlan(Struct, frozen=True, kw_only=True):
    """What a call is asked for beside the outputs of `forward`."""

    training: bool = False
    backward: bool = False
    # What the model's weights are cast to.
    dtype: Dtype | None = None
    # The parameters whose gradients follow those of the inputs.
    gradients: tuple[Weight, ...] = ()
    # The weights that a call changes. Each call is given their starting values again.
    state: tuple[Weight, ...] = ()
    # Those of them whose new values are checked.
    statistics: tuple[Weight, ...] = ()

    @property
    def has_extras(self) -> bool:
        return self.backward or bool(self.state)


# The controller to the referee


class MatchJob(Message, kw_only=True):
    reference_name: str
    reference_source: bytes
    cases: tuple[Case, ...]
    precision: Precision | None
    allclose: Allclose | None
    arithmetic: Arithmetic | None
    sparse: bool
    # Measured in an earlier job, for a device that the catalogue lacks.
    ceilings: Ceilings | None
    device: Device
    mode: Mode
    time_limit: float
    calls: CallOptions = CallOptions()
    data: dict[str, bytes] = {}
    # The submission failed in an earlier run, perhaps only because the judge took these.
    withdrawn: frozenset[Liberty] = frozenset()

    @property
    def is_timed(self) -> bool:
        emulated = self.device.platform.emulates
        return self.mode is not Mode.TEST and not emulated and any(case.timed for case in self.cases)


class NextJob(Message):
    """For a referee that has stayed. Followed by the socket of each new player."""

    job: MatchJob
    players: tuple[Role, ...]


class Paused(Message):
    # For `Play`: from before the player was resumed until all of it had stopped.
    seconds: float = 0.0


class Resumed(Message):
    pass


class Entered(Message):
    # Then a failure will be judged again alone, and needs no close look now.
    had_company: bool = False


class Reserved(Message):
    pass


class Counted(Message):
    sent_bytes: int | None
    # When, by the monotonic clock.
    seconds: float


class Dismissed(Message):
    """How the player had ended, if it had."""

    verdict: Verdict
    explanation: Text


# The referee to the controller


class Progress(Message):
    text: Text


class Entering(Message):
    """From here on, the submission's output belongs to this case."""

    case: str


class Reserve(Message):
    """An untimed job waits until its neighbours leave it this much of the device's memory."""

    size: int


class Pause(Message):
    role: Role


class Resume(Message):
    role: Role


class Play(Message):
    """Run a paused player until it answers."""

    role: Role
    timeout: float


class CountSentBytes(Message):
    """Ask what the GPU has sent to the controller so far."""


class Dismiss(Message):
    role: Role
    # Its socket has closed.
    dying: bool


class Ruling(Message):
    result: Result
    needs_build: bool = False
    ceilings: Ceilings | None = None
    # The result does not count. The job must be run again without this.
    withdraw: Liberty | None = None
    # If the referee can take another job: about how much of the device's memory it and the reference's player keep.
    kept_bytes: int | None = None
    keeps_reference: bool = False
    # Whether an allocation has failed in the referee, even if it then found another way.
    lacked_memory: bool = False


# The referee to a player


class Attach(Message):
    """Followed by the descriptor of the shared buffer."""

    size: int
    heap_offset: int


class Load(Message, kw_only=True):
    # Whose model. The submission's player may run the reference first, before any contestant code is in it.
    role: Role
    reference_name: str
    reference_source: bytes
    # The first case, for what a submission reads from the problem while it is imported.
    case: Case
    precision: Precision | None
    data: dict[str, bytes] = {}
    is_timed: bool = True


class Begin(Message, kw_only=True):
    case: Case
    seed: int
    arguments: bytes
    on_device: bool
    weights: tuple[Weight, ...]
    plan: AnswerPlan = AnswerPlan()


class Delivered(Message):
    elements: int


class Call(Message, kw_only=True):
    number: int
    signal: Signal
    # A pickle in which each tensor is an index into `inputs`. None asks for an empty kernel.
    arguments: bytes | None
    inputs: tuple[TensorPlace, ...] = ()
    # Whether a call that only waits for the device returns at once.
    free_waits: bool = False
    # In a trial call: how long the referee waits for forward to return before it reveals the input.
    patience: float = 0.0


class Go(Message):
    pass


class Repeat(Message):
    """Make the last call again, back to back, and time it as a plain script would."""

    calls: int


# A player to the referee


class Ready(Message):
    # Before a call: earlier calls have waited for the device, and in this one such waits return at once.
    skips_waits: bool = False


class Fetch(Message):
    weight: Count
    first_element: Count


class Built(Message):
    # Drawn weights that have no place in this model.
    unplaced: Annotated[tuple[Count, ...], Meta(max_length=16)]


class Outputs(Message):
    """The call is queued, and this is where its outputs will be."""

    places: Annotated[tuple[TensorPlace, ...], Meta(max_length=MAX_OUTPUTS)]
    # Where forward waited for the device, each as `file:line`.
    waited_at: Annotated[tuple[Annotated[str, Meta(max_length=300)], ...], Meta(max_length=4)] = ()


class Finished(Message):
    pass


class Repeated(Message):
    seconds: Annotated[float, Meta(ge=0, le=1e6)]


class Failed(Message):
    verdict: Verdict
    explanation: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=4)]
    diagnostic: Diagnostic | None = None


class NeedsBuild(Message):
    pass


ControllerToReferee = MatchJob | NextJob | Paused | Resumed | Entered | Reserved | Counted | Dismissed
RefereeToController = Progress | Entering | Reserve | Pause | Resume | Play | CountSentBytes | Dismiss | Ruling
RefereeToPlayer = Attach | Load | Begin | Delivered | Call | Go | Repeat
PlayerToReferee = Ready | Fetch | Built | Outputs | Finished | Repeated | Failed | NeedsBuild
