"""Figures of the GPU clock that no rule uses now: a call that needs the host pays for the whole of the switches."""

SMALL_INPUT_BYTES = 1 << 20
SMALL_STEP_US = 20.0
