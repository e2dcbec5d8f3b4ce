"""The clock of the `cpu` board. All of a player's processes are stopped during reveal and capture."""

from kerneljudge.judge.referee.checking.task import Draw
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import (
    Sample,
    Stamps,
    announce,
    captured_answer,
    check_places,
    places_of_answer,
)
from kerneljudge.judge.runtime.buffer import POISON
from kerneljudge.judge.runtime.protocol import Go, Outputs, Ready, Signal
from kerneljudge.judge.runtime.tensors import place_bytes


class CpuClock:
    def call(self, player: PlayerHandle, draw: Draw, signal: Signal) -> Sample:
        with player.running():
            call = announce(player, draw, 0, signal)
            player.receive(Ready)
        buffer = player.buffer
        for place, secret in zip(call.inputs, draw.arguments.tensors, strict=True):
            buffer.view(place).copy_(secret)
        player.send(Go())
        seconds = player.play()
        # The player is paused, so it has either said all or died, and its socket closes within moments.
        answer = player.receive_within(2.0, Outputs)
        if answer is None:
            raise player.broke_protocol()
        check_places(player, answer.places, draw)
        places = places_of_answer(call, draw, answer.places)
        shared = [buffer.memory[place.offset :][: place_bytes(place)] for place in places]
        copies = [output.clone() for output in shared]
        for output in shared:
            output.fill_(POISON)
        return Sample(captured_answer(copies, places, draw), places, Stamps(play_us=seconds * 1e6))
