"""What the clocks of both devices have in common: one call in, one sample out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from kerneljudge.judge.match.block import INPUTS
from kerneljudge.judge.match.protocol import Call, Counted, Place, Signal
from kerneljudge.judge.match.tensors import dtype_name, is_dense, pack, packed_bytes, view
from kerneljudge.judge.referee.rejection import Rejection
from kerneljudge.judge.referee.seat import Seat
from kerneljudge.judge.referee.task import Draw
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class Stamps:
    reveal_us: float = 0.0
    play_us: float = 0.0
    capture_us: float = 0.0
    # Whether the whole call was queued before the input was revealed.
    queued: bool = False
    # Whether the whole input is too small to show in the count of bytes.
    small_input: bool = False
    # From the GPU to the host, between reveal and capture, if they were counted.
    sent_bytes: int | None = None


@dataclass(frozen=True)
class Sample:
    outputs: Sequence[torch.Tensor]
    places: Sequence[Place]
    stamps: Stamps
    # Of a watched call, from before its reveal.
    counted: Counted | None = None


class Clock(Protocol):
    def call(self, seat: Seat, draw: Draw, signal: Signal) -> Sample: ...


def announce(seat: Seat, draw: Draw, number: int, signal: Signal) -> Call:
    """Tell the player the shapes of its inputs. Their values are still secret."""
    outputs = [expected.reference for expected in draw.expected]
    heap_bytes = seat.block.size - seat.block.heap_offset
    if packed_bytes(draw.arguments.tensors) > seat.block.input_bytes or packed_bytes(outputs) > heap_bytes:
        text = say("The sizes of the problem's inputs or outputs change too much from call to call.")
        raise Rejection(Verdict.PROBLEM_ERROR, text)
    inputs = pack(draw.arguments.tensors, INPUTS)
    call = Call(number=number, signal=signal, arguments=draw.arguments.skeleton, inputs=inputs)
    seat.send(call)
    return call


def check_places(seat: Seat, places: Sequence[Place], draw: Draw) -> None:
    if len(places) != len(draw.expected):
        text = say(
            "forward returned $got tensors, and must return $expected.", got=len(places), expected=len(draw.expected)
        )
        raise seat.blame(Verdict.WRONG_ANSWER, text)
    for number, (place, expected) in enumerate(zip(places, draw.expected, strict=True)):
        reference = expected.reference
        if (place.dtype, place.shape) != (dtype_name(reference.dtype), tuple(reference.shape)):
            text = say(
                "Output $number is $got, and must be $expected. Shape and type must match the reference's.",
                number=number,
                got=f"{place.dtype}{list(place.shape)}",
                expected=f"{dtype_name(reference.dtype)}{list(reference.shape)}",
            )
            raise seat.blame(Verdict.WRONG_ANSWER, text)
        if not is_dense(place.shape, place.strides) or place.offset + reference.nbytes > seat.block.size:
            raise seat.broke_protocol()


def captured_outputs(copies: Sequence[torch.Tensor], places: Sequence[Place]) -> list[torch.Tensor]:
    pairs = zip(copies, places, strict=True)
    return [view(copy, Place(0, place.dtype, place.shape, place.strides)) for copy, place in pairs]
