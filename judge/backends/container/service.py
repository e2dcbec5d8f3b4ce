"""What runs in a container, with the arguments VERSION DEVICE. It answers one call."""

import os
import sys
import threading
from pathlib import Path

import msgspec

from kerneljudge import __version__
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.backends.container import messages
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.device import Device
from kerneljudge.judge.engine import BuildNeeded
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation import ValidationError

_replying = threading.Lock()


def main(version: str, device: str) -> None:
    if version != __version__:
        sys.exit(f"The image holds kerneljudge {__version__}, and the worker is {version}.")
    cache = os.environ.get("KERNELJUDGE_CACHE")
    with ProcessJudge(msgspec.json.decode(device, type=Device), cache=Path(cache) if cache else None) as judge:
        if not (line := sys.stdin.buffer.readline()):
            return
        threading.Thread(target=_end_with_the_worker, daemon=True).start()
        try:
            value = _perform(judge, messages.CALLS.decode(line))
        except BuildNeeded as needed:
            _reply(messages.NeedsBuild(needed.request))
        except ValidationError as error:
            _reply(messages.CheckFailed(error.text))
        except ValueError as error:
            _reply(messages.Refused(str(error)))
        else:
            _reply(messages.Returned(msgspec.Raw(msgspec.json.encode(value))))


def _perform(judge: Backend, call: messages.Call) -> object:
    match call:
        case messages.JudgeCall(problem, submission, mode, time_limit):
            return judge.judge(problem, submission, mode=mode, time_limit=time_limit, progress=_progress)
        case messages.BuildCall(problem, submission, device, requests):
            return judge.build(problem, submission, device=device, requests=requests, progress=_progress)
        case messages.RunCall(problem, submission, build, mode, time_limit):
            return judge.run(problem, submission, build, mode=mode, time_limit=time_limit, progress=_progress)
        case messages.CheckCall(problem):
            return judge.check_problem(problem, progress=_progress)
        case messages.ListCall(script):
            return judge.list_cases(script)
        case messages.SelfTestCall():
            return judge.self_test()
        case messages.TrialCall(quick):
            return judge.try_protections(quick=quick)


def _progress(text: Text) -> None:
    _reply(messages.Progressed(text))


def _reply(message: messages.Reply) -> None:
    with _replying:
        sys.stdout.buffer.write(messages.encode(message))
        sys.stdout.buffer.flush()


def _end_with_the_worker() -> None:
    """The engine closes standard input when the worker hangs up or dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
