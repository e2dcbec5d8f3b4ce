"""How large the shared buffers are, worked out from what the reference needed."""

from collections.abc import Sequence
from dataclasses import dataclass

from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.runtime.buffer import INPUTS, PAGE
from kerneljudge.judge.runtime.tensors import round_up

# Weights travel through the place of the inputs, piece by piece.
SMALLEST_INPUT_BYTES = 32 << 20
SPARE_HEAP_BYTES = 512 << 20
# The referee's and the player's contexts, and what libraries load into them.
PROCESSES_BYTES = 3 << 30


@dataclass(frozen=True)
class BufferPlan:
    size: int
    heap_offset: int
    # If not, the reference's player leaves before the submission's starts, and hands on its shared buffer.
    buffer_each: bool = True


def heap_offset_after(input_bytes: int) -> int:
    return INPUTS + round_up(max(input_bytes, SMALLEST_INPUT_BYTES), PAGE)


def needed_bytes(tasks: Sequence[Task]) -> int:
    """About the most that an untimed job holds of the device's memory, if its submission is like the reference."""
    referee = max(task.draw_bytes + task.input_bytes + 2 * task.output_bytes + 3 * task.weight_bytes for task in tasks)
    heap = SPARE_HEAP_BYTES + sum(2 * task.working_bytes + task.weight_bytes for task in tasks)
    return PROCESSES_BYTES + referee + heap_offset_after(max(task.input_bytes for task in tasks)) + heap
