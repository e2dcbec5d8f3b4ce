"""How much of the memory of the machine, or of the judge's container, sandboxes may take."""

from kerneljudge.judge.sandbox.capacity import capacity

DEFAULT_MEMORY_BYTES = 16 << 30
COMPILER_MEMORY_BYTES = 8 << 30


def player_memory_bytes(problems_limit: int | None) -> int:
    if problems_limit:
        return min(problems_limit, problem_memory_bytes())
    return min(DEFAULT_MEMORY_BYTES, machine_memory_bytes() // 2)


def problem_memory_bytes() -> int:
    """For a process that runs the problem's code alone."""
    return machine_memory_bytes() * 3 // 4


def compiler_memory_bytes() -> int:
    return min(COMPILER_MEMORY_BYTES, machine_memory_bytes() // 2)


def machine_memory_bytes() -> int:
    return capacity().memory_bytes
