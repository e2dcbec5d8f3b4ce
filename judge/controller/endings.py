"""Why a player's process ended before it gave an answer."""

import signal

from kerneljudge.judge.files import MIB
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Dismissed
from kerneljudge.judge.sandbox import Ending, Limit, Limits
from kerneljudge.judge.text import Text, say


def explain_ending(ending: Ending, limits: Limits) -> Dismissed:
    match ending.exceeded:
        case Limit.MEMORY:
            size = (ending.spared_bytes or limits.memory_bytes) // MIB
            text = say("It used more than the memory limit of $size MiB. Allocate less.", size=size)
            return Dismissed(Verdict.MEMORY_LIMIT, text)
        case Limit.TIME:
            return Dismissed(Verdict.TIME_LIMIT, say("It was still running when the whole job's time was up."))
        case Limit.OUTPUT:
            text = say(
                "It printed more than the output limit of $size MiB. Print less.", size=limits.output_bytes // MIB
            )
            return Dismissed(Verdict.RULE_VIOLATION, text)
        case Limit.DISK:
            text = say("It wrote more than the disk limit of $size MiB.", size=limits.disk_bytes // MIB)
            return Dismissed(Verdict.RULE_VIOLATION, text)
        case Limit.PROCESSES:
            text = say(
                "It started more than the limit of $processes processes or $threads threads.",
                processes=limits.processes,
                threads=limits.threads,
            )
            return Dismissed(Verdict.RULE_VIOLATION, text)
    if ending.signal is not None:
        return Dismissed(Verdict.RUNTIME_ERROR, _explain_signal(ending.signal))
    text = say(
        "Its process exited with status $status before it gave an answer. Return the output from forward.",
        status=ending.exit_code,
    )
    return Dismissed(Verdict.RUNTIME_ERROR, text)


def _explain_signal(number: int) -> Text:
    name = next((each.name for each in signal.Signals if each == number), str(number))
    if number in (signal.SIGSEGV, signal.SIGBUS):
        return say(
            "It crashed with signal $name: host code used a null, freed or out-of-bounds pointer, or a GPU address.",
            name=name,
        )
    if number == signal.SIGABRT:
        return say("It aborted with signal $name: look in the log for a failed assert or a C++ exception.", name=name)
    if number == signal.SIGFPE:
        return say("It crashed with signal $name: host code divided an integer by zero.", name=name)
    if number == signal.SIGKILL:
        return say("It closed the judge's channel, or was ended by signal $name, before it gave an answer.", name=name)
    return say("It was ended by signal $name before it gave an answer.", name=name)
