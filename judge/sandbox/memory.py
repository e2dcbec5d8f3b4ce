"""How much of the machine's memory sandboxes may take."""

import psutil

DEFAULT_MEMORY_BYTES = 16 << 30


def player_memory_bytes(problems_limit: int | None) -> int:
    return problems_limit or min(DEFAULT_MEMORY_BYTES, machine_memory_bytes() // 2)


def problem_memory_bytes() -> int:
    """For a process that runs the problem's code alone."""
    return machine_memory_bytes() * 3 // 4


def machine_memory_bytes() -> int:
    return psutil.virtual_memory().total
