"""How large the shared buffers are, worked out from what the reference needed."""

from dataclasses import dataclass

from kerneljudge.judge.runtime.buffer import INPUTS, PAGE
from kerneljudge.judge.runtime.tensors import round_up

# Weights travel through the place of the inputs, piece by piece.
SMALLEST_INPUT_BYTES = 32 << 20
SPARE_HEAP_BYTES = 512 << 20


@dataclass(frozen=True)
class BufferPlan:
    size: int
    heap_offset: int
    # If not, the reference's player leaves before the submission's starts, and hands on its shared buffer.
    buffer_each: bool = True


def heap_offset_after(input_bytes: int) -> int:
    return INPUTS + round_up(max(input_bytes, SMALLEST_INPUT_BYTES), PAGE)
