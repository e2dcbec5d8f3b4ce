"""How a GPU's memory is divided between the referee and the players."""

from collections.abc import Sequence

import torch

from kerneljudge.judge.referee.buffer_plan import SPARE_HEAP_BYTES, BufferPlan, heap_offset_after
from kerneljudge.judge.referee.checking.rejection import TooLarge
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.runtime.buffer import PAGE
from kerneljudge.judge.runtime.tensors import round_up
from kerneljudge.judge.text import say

# For the referee's comparisons, and for what libraries load into each context.
RESERVED_BYTES = 3 << 29


def plan_for_gpu(tasks: Sequence[Task]) -> BufferPlan:
    inputs = max(task.input_bytes for task in tasks)
    outputs = max(task.output_bytes for task in tasks)
    weights = max(task.weight_bytes for task in tasks)
    heap_offset = heap_offset_after(inputs + min(inputs, SPARE_HEAP_BYTES))
    torch.cuda.empty_cache()
    referee = max(task.draw_bytes + task.changed_bytes for task in tasks) + outputs
    free = torch.cuda.mem_get_info()[0] - referee - RESERVED_BYTES
    # torch's allocator keeps the pieces of earlier cases, and cannot always use them for later ones.
    heap = SPARE_HEAP_BYTES + sum(2 * task.working_bytes + task.weight_bytes for task in tasks)
    if 2 * (heap_offset + heap) + weights <= free * 3 // 4:
        return BufferPlan(heap_offset + round_up(heap, PAGE), heap_offset)
    heap = min(heap, free - heap_offset - weights)
    if heap < outputs + PAGE:
        text = say(
            "The problem does not fit on this GPU. The judge needs $needed GB for a secret copy of the inputs, the "
            "expected outputs and a player's memory, and $free GB are free.",
            needed=f"{(heap_offset + outputs + weights + referee + RESERVED_BYTES) / 1e9:.1f}",
            free=f"{torch.cuda.mem_get_info()[0] / 1e9:.1f}",
        )
        raise TooLarge(text)
    return BufferPlan(heap_offset + round_up(heap, PAGE), heap_offset, buffer_each=False)
