"""The one way to draw a call's arguments and to make the call: for referee, player, profiler and dry run alike."""

import pickle
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch

from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.tensors import densify


class InputSource:
    """The problem's `get_inputs`, with its tensors on the device."""

    def __init__(self, reference: ModuleType, device: str) -> None:
        self._reference = reference
        self._device = device
        self._draws_on_device = device != "cpu"

    def draw(self) -> Arguments:
        arguments = Arguments.split(self.values())
        return Arguments(arguments.skeleton, [densify(each.detach().to(self._device)) for each in arguments.tensors])

    def values(self) -> Sequence[Any]:
        values = None
        if self._draws_on_device:
            try:
                with torch.device(self._device):
                    values = self._reference.get_inputs()
            except torch.OutOfMemoryError:
                raise
            except (RuntimeError, TypeError):
                # Written for the CPU alone: it calls `.numpy()`, say, or brings its own generator.
                self._draws_on_device = False
        if values is None:
            values = self._reference.get_inputs()
        return [values] if isinstance(values, torch.Tensor) else values


def model_arguments(reference: ModuleType) -> bytes:
    """Those of the model's constructor, as `build_model` takes them."""
    return pickle.dumps(list(reference.get_init_inputs() or ()))


def call_model(model: Any, values: Sequence[Any]) -> object:
    return (model if callable(model) else model.forward)(*values)
