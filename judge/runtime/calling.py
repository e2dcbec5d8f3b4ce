"""The one way to draw a call's arguments and to make the call: for referee, player, profiler and dry run alike."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

from kerneljudge.judge.options import Dtype
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.buffer import POISON
from kerneljudge.judge.runtime.models import cast
from kerneljudge.judge.runtime.protocol import AnswerPlan
from kerneljudge.judge.runtime.tensors import densify, output_tensors
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say

_UNINITIALIZED = (torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty)


class InputSource:
    """The problem's `get_inputs`, with its tensors on the device."""

    def __init__(self, reference: ModuleType, device: str, dtype: Dtype | None = None) -> None:
        self._dtype = dtype
        self._reference = reference
        self._device = device
        self._draws_on_device = device != "cpu"

    def draw(self) -> Arguments:
        return self.place(self.values()).map(lambda storage: cast(storage, self._dtype))

    def place(self, values: Sequence[Any]) -> Arguments:
        return Arguments.split(values).map(lambda storage: densify(storage.to(self._device)))

    def values(self) -> Sequence[Any]:
        values = None
        if self._draws_on_device:
            try:
                with torch.device(self._device), _Poisoning():
                    values = self._reference.get_inputs()
            except torch.OutOfMemoryError:
                raise
            except (RuntimeError, TypeError):
                # Written for the CPU alone: it calls `.numpy()`, say, or brings its own generator.
                self._draws_on_device = False
        if values is None:
            with _Poisoning():
                values = self._reference.get_inputs()
        return [values] if isinstance(values, torch.Tensor) else values


class _Poisoning(TorchFunctionMode):
    """Else a buffer from `torch.empty` would hand the player what the referee last kept there, such as an answer."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _UNINITIALIZED and result.layout is torch.strided and not result.is_meta:
            result.untyped_storage().fill_(1 if result.dtype is torch.bool else POISON)
        return result


class Extras(NamedTuple):
    """The last of a call's values, where its plan asks for more than `forward`. The model is not given it."""

    # For each output, unless it has no gradient.
    upstream: Sequence[torch.Tensor | None]
    state: Sequence[torch.Tensor]


class Answer(NamedTuple):
    """Arguments that were written to are not here: the referee reads them where they lie."""

    returned: object
    gradients: Sequence[torch.Tensor]
    statistics: Sequence[torch.Tensor]


class Callee:
    """A model, and what is asked of it. `names` gives its own names for the reference's weights, where they differ."""

    def __init__(self, model: Any, plan: AnswerPlan, names: Mapping[str, str] | None = None) -> None:
        self._model = model
        self._plan = plan
        self._names = names

    def prepare(self, arguments: Arguments) -> Callable[[], object]:
        """Does all that need not be timed. The call gives what `forward` returns, or an `Answer` if there is more."""
        viewed = arguments.viewed()
        values = arguments.join(viewed)
        if not self._plan.has_extras:
            return partial(call_model, self._model, values)
        extras: Extras = values.pop()
        for weight, state in zip(self._plan.state, extras.state, strict=True):
            if self._names is None or weight.name in self._names:
                own = self._weight(weight.name)
                own.data = state.reshape(own.shape)
        inputs = [tensor for tensor in viewed if tensor.requires_grad]
        parameters = [self._weight(weight.name).requires_grad_() for weight in self._plan.gradients]
        return partial(self._answer, values, extras.upstream, inputs, parameters)

    def _answer(
        self,
        values: Sequence[Any],
        upstream: Sequence[torch.Tensor | None],
        inputs: Sequence[torch.Tensor],
        parameters: Sequence[torch.Tensor],
    ) -> Answer:
        gradients: list[torch.Tensor] = []
        with torch.set_grad_enabled(self._plan.backward):
            returned = call_model(self._model, values)
            if self._plan.backward:
                gradients = _gradients(output_tensors(returned), upstream, [*inputs, *parameters])
        shapes = [*(tensor.shape for tensor in inputs), *(weight.shape for weight in self._plan.gradients)]
        return Answer(
            returned,
            [gradient.reshape(shape) for gradient, shape in zip(gradients, shapes, strict=False)],
            [self._weight(weight.name).reshape(weight.shape) for weight in self._plan.statistics],
        )

    def _weight(self, name: str) -> torch.Tensor:
        if self._names is not None and name not in self._names:
            text = say(
                "The answer includes the gradient or the new value of $name, and ModelNew has no weight like it. "
                "Keep it under that name, with the same shape.",
                name=name,
            )
            raise Rejected(Verdict.WRONG_ANSWER, text)
        weight: torch.Tensor = reduce(getattr, (self._names or {}).get(name, name).split("."), self._model)
        return weight


def _gradients(
    outputs: Sequence[torch.Tensor], upstream: Sequence[torch.Tensor | None], leaves: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    if len(outputs) != len(upstream) or any(
        gradient is not None and gradient.shape != output.shape
        for output, gradient in zip(outputs, upstream, strict=True)
    ):
        # The referee will say that the outputs have the wrong shape.
        return [torch.zeros_like(leaf) for leaf in leaves]
    pairs = [(output, gradient) for output, gradient in zip(outputs, upstream, strict=True) if gradient is not None]
    if not all(output.requires_grad for output, _ in pairs):
        text = say(
            "This problem also checks the backward pass, and autograd cannot go back through the output. Call your "
            "kernels from a torch.autograd.Function with a forward and a backward, in a .py file."
        )
        raise Rejected(Verdict.WRONG_ANSWER, text)
    # In autograd's own thread, the gradients would be allocated outside the shared buffer.
    with torch.autograd.set_multithreading_enabled(False):
        roots, seeds = zip(*pairs, strict=True)
        return list(torch.autograd.grad(roots, leaves, seeds, materialize_grads=True))


def model_arguments(reference: ModuleType) -> bytes:
    """Those of the model's constructor, as `build_model` takes them."""
    return pickle.dumps(list(reference.get_init_inputs() or ()))


def call_model(model: Any, values: Sequence[Any]) -> object:
    return (model if callable(model) else model.forward)(*values)
