"""The base of the modes under which the referee runs a reference, to watch or to change its operators."""

from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode


class OperatorMode(TorchDispatchMode):
    def __init__(self) -> None:
        TorchDispatchMode.__init__(self)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise the first operator imports the compiler, which takes seconds.
        return False


def operator_name(func: Any) -> str:
    """The same for its form that works in place."""
    name: str = func.overloadpacket.__name__
    return name.rstrip("_")
