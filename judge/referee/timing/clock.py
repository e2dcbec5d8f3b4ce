"""What the clocks of both devices have in common: one call in, one sample out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.buffer import INPUTS
from kerneljudge.judge.runtime.protocol import Call, Counted, Signal, TensorPlace
from kerneljudge.judge.runtime.tensors import dtype_name, is_dense, pack, packed_bytes, view
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class Stamps:
    reveal_us: float = 0.0
    play_us: float = 0.0
    capture_us: float = 0.0
    # Whether the whole call was queued before the input was revealed.
    queued: bool = False
    # Whether the player's processes could run during a call that was queued.
    host_ran: bool = False
    # Whether the whole input is too small to show in the count of bytes. No charge depends on it now.
    small_input: bool = False
    # From the GPU to the host, between reveal and capture, if they were counted.
    sent_bytes: int | None = None


@dataclass(frozen=True)
class Sample:
    outputs: Sequence[torch.Tensor]
    places: Sequence[TensorPlace]
    stamps: Stamps
    # Of a watched call, from before its reveal.
    counted: Counted | None = None
    # The player's word on where forward waited for the device.
    waited_at: tuple[str, ...] = ()


class Clock(Protocol):
    def call(self, player: PlayerHandle, draw: Draw, signal: Signal) -> Sample: ...


def announce(
    player: PlayerHandle, draw: Draw, number: int, signal: Signal, *, free_waits: bool = False, patience: float = 0.0
) -> Call:
    """Tell the player the shapes of its inputs. Their values are still secret."""
    outputs = [expected.reference for expected in draw.returned]
    heap_bytes = player.buffer.size - player.buffer.heap_offset
    if packed_bytes(draw.arguments.tensors) > player.buffer.input_bytes or packed_bytes(outputs) > heap_bytes:
        text = say("The sizes of the problem's inputs or outputs change too much from call to call.")
        raise Rejection(Verdict.PROBLEM_ERROR, text)
    inputs = pack(draw.arguments.tensors, INPUTS)
    call = Call(
        number=number,
        signal=signal,
        arguments=draw.arguments.skeleton,
        inputs=inputs,
        free_waits=free_waits,
        patience=patience,
    )
    player.send(call)
    return call


def check_places(player: PlayerHandle, places: Sequence[TensorPlace], draw: Draw) -> None:
    if len(places) != len(draw.returned):
        # Gradients and running statistics come after the outputs, and the player's own code counts those.
        extras = len(draw.returned) - draw.outputs
        text = say(
            "forward returned $got tensors, and must return $expected.",
            got=max(len(places) - extras, 0),
            expected=draw.outputs,
        )
        raise player.blame(Verdict.WRONG_ANSWER, text)
    for number, (place, expected) in enumerate(zip(places, draw.returned, strict=True)):
        reference = expected.reference
        if (place.dtype, place.shape) != (dtype_name(reference.dtype), tuple(reference.shape)):
            text = say(
                "Output $number is $got, and must be $expected. Shape and type must match the reference's.",
                number=number,
                got=f"{place.dtype}{list(place.shape)}",
                expected=f"{dtype_name(reference.dtype)}{list(reference.shape)}",
            )
            raise player.blame(Verdict.WRONG_ANSWER, text)
        if not is_dense(place.shape, place.strides) or place.offset + reference.nbytes > player.buffer.size:
            raise player.broke_protocol()


def written_storages(draw: Draw) -> list[int]:
    """Those of the arguments that are captured with the outputs."""
    return sorted({draw.arguments.views[index].storage for index in draw.written})


def places_of_answer(call: Call, draw: Draw, outputs: Sequence[TensorPlace]) -> list[TensorPlace]:
    return [*outputs, *(call.inputs[storage] for storage in written_storages(draw))]


def captured_answer(copies: Sequence[torch.Tensor], places: Sequence[TensorPlace], draw: Draw) -> list[torch.Tensor]:
    """From the bytes at `places_of_answer`."""
    tensors, returned = captured_outputs(copies, places), len(draw.returned)
    storages = dict(zip(written_storages(draw), tensors[returned:], strict=True))
    views = (draw.arguments.views[index] for index in draw.written)
    return [*tensors[:returned], *(each.of(storages[each.storage]).detach() for each in views)]


def captured_outputs(copies: Sequence[torch.Tensor], places: Sequence[TensorPlace]) -> list[torch.Tensor]:
    pairs = zip(copies, places, strict=True)
    return [view(copy, TensorPlace(0, place.dtype, place.shape, place.strides)) for copy, place in pairs]
