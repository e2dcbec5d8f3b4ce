"""What a call pays for work that may have gone round the clock, by way of the host.

Copy engines and the host's processor work on while the GPU switches contexts, and the clock takes the switches off.
Whatever they do with a secret input, it must first cross the bus, and the card counts those bytes. A small input does
not show in that count, nor do a few partial results of a large one. So the player's processes are stopped during the
call. A call that needs them cannot be watched, and pays for the whole of the switches.
"""

from kerneljudge.judge.referee.timing.clock import Stamps
from kerneljudge.judge.runtime.protocol import Counted

WRAP_BYTES = 1 << 32
# A player that holds up the second reading could send on until the count is back where it was. That takes longer.
WRAP_SECONDS = 0.02
# For what the clock and the driver send themselves.
FREE_BYTES = 64 << 10
# Each launch sends some hundreds of bytes too, and takes a microsecond or more.
FREE_BYTES_PER_US = 1 << 10
CHARGED_BYTES_PER_US = 1 << 10
# Beside a longer call, the switches are under 1%.
LONGEST_WATCHED_SWITCHES = 100


def sent_between(before: Counted, after: Counted, call: Stamps) -> int | None:
    if before.sent_bytes is None or after.sent_bytes is None:
        return None
    if after.seconds - before.seconds - (call.reveal_us + call.play_us + call.capture_us) / 1e6 > WRAP_SECONDS:
        return WRAP_BYTES
    return (after.sent_bytes - before.sent_bytes) % WRAP_BYTES


def penalty_us(stamps: Stamps, time_us: float, switches_us: float, small_reference_us: float | None) -> float:
    """How much of the switches counts after all.

    A call that kept the host running is raised towards `small_reference_us`. That is infinite, unless the reference
    needs the host as well: then it is the reference's time, so that the reference still scores 1 against itself.
    """
    if time_us > LONGEST_WATCHED_SWITCHES * switches_us:
        return 0.0
    free_bytes = FREE_BYTES + FREE_BYTES_PER_US * (stamps.reveal_us + time_us + stamps.capture_us)
    for_sending = ((stamps.sent_bytes or 0) - free_bytes) / CHARGED_BYTES_PER_US
    for_the_host = (
        small_reference_us - time_us if small_reference_us and (stamps.host_ran or not stamps.queued) else 0.0
    )
    return min(max(for_sending, for_the_host, 0.0), switches_us)
