"""The reference on one case: it draws the secret arguments, and gives the whole answer to them."""

import contextlib
import copy
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import torch
from msgspec.structs import replace
from torch.overrides import TorchFunctionMode

from kerneljudge.judge.bits import same_bits
from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import CallOptions, Case
from kerneljudge.judge.referee.checking.names import is_named, parameter_names, tensor_names
from kerneljudge.judge.referee.checking.rejection import Rejection, problem_code
from kerneljudge.judge.referee.checking.weights import draw_constant_weights
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.calling import Answer, Callee, Extras, InputSource, call_model, model_arguments
from kerneljudge.judge.runtime.models import build_model, named_weights, seed_everything
from kerneljudge.judge.runtime.protocol import MAX_OUTPUTS, AnswerPlan, Weight
from kerneljudge.judge.runtime.reference import apply_case
from kerneljudge.judge.runtime.tensors import (
    NotATensorError,
    is_convertible_float,
    is_dense,
    output_tensors,
    packed_bytes,
)
from kerneljudge.judge.text import Text, say

LARGE_WEIGHT_BYTES = 256 << 20
# A larger storage is copied and compared only in the first runs, unless those change it: a copy might not fit later.
LARGE_STORAGE_BYTES = 256 << 20
WATCHED_RUNS = 4
_ARITHMETIC = {"add", "sub", "mul", "div", "__rsub__", "__rdiv__"}


@dataclass(frozen=True)
class WholeAnswer:
    # The outputs, the gradients, the running statistics, and last the arguments that are written to.
    parts: list[torch.Tensor]
    # Which of the arguments' views those are.
    written: tuple[int, ...]
    # What `forward` returned, and how many of the parts that is.
    returned: object
    outputs: int


class Oracle:
    def __init__(self, module: ModuleType, case: Case, device: Device, calls: CallOptions) -> None:
        self.module = module
        self.case = case
        self.device = device.kind
        self.calls = calls
        self.model_seed = secrets.randbits(63)
        self._weight_seed = secrets.randbits(63)
        self._inputs = InputSource(module, device.kind, calls.dtype)
        self.enter()
        with problem_code("get_init_inputs"):
            seed_everything(self.model_seed)
            self.model_arguments = model_arguments(module)
        self.on_device = device.platform.is_gpu and self._has_large_weights()
        self.weights: tuple[Weight, ...] = ()
        self.weight_bytes = packed_bytes(list(named_weights(self.model).values()))
        with problem_code("Model"):
            self._parameters = parameter_names(self.model)
        # The names of the arguments that some run has written to, in the order of the answer.
        self.written: list[str] = []
        # The storages that some run has changed, scratch included.
        self.changed: set[int] = set()
        self._runs = 0
        self.plan = AnswerPlan(training=calls.training, dtype=calls.dtype)
        self._start_state: list[torch.Tensor] = []
        self._upstream: list[torch.Tensor | None] = []
        self._differentiated: list[str] = []
        if calls.backward or calls.training:
            self._plan_extras()

    @cached_property
    def model(self) -> Any:
        self.enter()
        with problem_code("Model"):
            model = build_model(
                self.module.Model,
                self.model_arguments,
                self.model_seed,
                self.device,
                self.on_device,
                self.calls.training,
                self.calls.dtype,
            )
            if any(map(torch.nn.parameter.is_lazy, model.parameters() if isinstance(model, torch.nn.Module) else ())):
                raise ValueError("a lazy module has no weights yet that ModelNew could be given, so state its sizes")
            self.weights = draw_constant_weights(model, self._weight_seed)
        return model

    @cached_property
    def _model_in_float64(self) -> Any:
        return copy.deepcopy(self.model).double()

    def enter(self) -> None:
        """Before any code of the problem runs, since all cases share its globals."""
        apply_case(self.module, self.case)

    def release(self) -> None:
        """Free large models. Their seeds bring them back."""
        if self.weight_bytes > LARGE_WEIGHT_BYTES:
            vars(self).pop("model", None)
            self.forget_float64()

    def forget_float64(self) -> None:
        vars(self).pop("_model_in_float64", None)

    def draw_inputs(self) -> Arguments:
        arguments = self._draw_plain_inputs()
        if not self.plan.has_extras:
            return arguments
        upstream = [each if each is None else torch.randn_like(each, device=self.device) for each in self._upstream]
        extras = Extras(upstream, self._start_state)
        return self._inputs.place([*arguments.join(self._marked(arguments)), extras])

    def inputs_of(self, arguments: Arguments) -> list[Any]:
        """A copy of the list that `get_inputs` gave."""
        values = arguments.map(torch.clone).join()
        return values[:-1] if self.plan.has_extras else values

    def names(self, arguments: Arguments) -> dict[int, str]:
        return tensor_names(self._parameters, arguments)

    def run_reference(self, arguments: Arguments) -> list[torch.Tensor]:
        return self.answer(arguments).parts

    def answer(self, arguments: Arguments, *, learn: bool = False) -> WholeAnswer:
        """With `learn`, an argument that this run is the first to write to joins the answer."""
        model, watches_all = self.model, self._runs < WATCHED_RUNS
        spare = Arguments(
            arguments.skeleton,
            [
                each.clone() if watches_all or at in self.changed or each.nbytes <= LARGE_STORAGE_BYTES else each
                for at, each in enumerate(arguments.tensors)
            ],
        )
        with problem_code("forward"):
            value = self._call(model, spare)
            if learn:
                self._runs += 1
                self._learn_writes(arguments, spare, self._tensors(_returned(value)))
            answer = self._collect(value, spare)
            if not 0 < len(answer.parts) <= MAX_OUTPUTS:
                raise ValueError(
                    f"it must return, or write to, from 1 to {MAX_OUTPUTS} tensors, and that was {len(answer.parts)}"
                )
        return answer

    def prepared(self, arguments: Arguments) -> Callable[[], object]:
        """The bare call on a copy of the arguments, to be timed or watched."""
        self.enter()
        return problem_code("forward")(Callee(self.model, self.plan).prepare(arguments.map(torch.clone)))

    def answer_in_float64(self, arguments: Arguments) -> list[torch.Tensor]:
        with _default_dtype(torch.float64):
            wide = arguments.map(_widen)
            return self._collect(self._call(self._model_in_float64, wide), wide).parts

    def problems_truth(self, arguments: Arguments) -> list[torch.Tensor]:
        """`truth` covers what `forward` returns."""
        self.enter()
        return self._tensors(self.module.truth(self.model, *self.inputs_of(arguments)))

    def outputs_in_other_mode(self, arguments: Arguments) -> list[torch.Tensor]:
        """In training mode if the problem is in eval mode, and the reverse."""
        model = copy.deepcopy(self.model).train(not self.calls.training)
        with problem_code("forward"):
            return self._tensors(_returned(self._call(model, arguments.map(torch.clone))))

    def label(self, number: int, outputs: int) -> Text:
        """Of one part of the answer, of which the first so many are outputs."""
        gradients = (*self._differentiated, *(weight.name for weight in self.plan.gradients))
        labels = [
            *(say("output $number", number=each) for each in range(outputs)),
            *(say("the gradient of $name", name=name) for name in gradients),
            *(say("the running statistic $name", name=weight.name) for weight in self.plan.statistics),
            *(say("the argument $name", name=name) for name in self.written),
        ]
        return labels[min(number, len(labels) - 1)]

    def check_scratch(self, arguments: Arguments) -> None:
        known = [*(name.lstrip("*") for name in self._parameters), *self.names(arguments).values()]
        known += [weight.name for weight in self.weights]
        for name in self.calls.scratch:
            if not any(is_named(each, [name]) for each in known):
                text = say("scratch names $name, which is no argument of forward and no weight.", name=name)
                raise Rejection(Verdict.PROBLEM_ERROR, text)

    def _draw_plain_inputs(self) -> Arguments:
        self.enter()
        seed_everything(secrets.randbits(63))
        with problem_code("get_inputs"):
            return self._inputs.draw()

    def _marked(self, arguments: Arguments) -> list[torch.Tensor]:
        """With `backward`, exactly the inputs whose gradients are wanted require one."""
        viewed = arguments.viewed()
        for index, name in self.names(arguments).items() if self.calls.backward else ():
            viewed[index].requires_grad_(_has_gradient(viewed[index]) and not is_named(name, self.calls.scratch))
        return viewed

    def _plan_extras(self) -> None:
        """One plain call shows which weights it changes, and which outputs have a gradient."""
        arguments, weights = self._draw_plain_inputs(), named_weights(self.model)
        viewed = self._marked(arguments)
        buffers = {name: each.clone() for name, each in weights.items() if not isinstance(each, torch.nn.Parameter)}
        with problem_code("forward"), torch.set_grad_enabled(self.calls.backward):
            outputs = output_tensors(call_model(self.model, arguments.join(viewed)))
            if self.calls.backward and not any(output.requires_grad for output in outputs):
                raise ValueError("no output has a gradient, so there is no backward pass to judge")
        after = named_weights(self.model)
        state = [each for each in self.weights if each.name in buffers]
        state = [each for each in state if not same_bits(buffers[each.name], after[each.name])]
        self._start_state = [buffers[each.name] for each in state]
        wanted = [each for each in self.weights if not is_named(each.name, self.calls.scratch)]
        statistics = [each for each in state if each in wanted and is_convertible_float(buffers[each.name])]
        self.plan = replace(self.plan, state=tuple(state), statistics=tuple(statistics))
        if self.calls.backward:
            self._upstream = [torch.empty_like(each, device="meta") if each.requires_grad else None for each in outputs]
            self._differentiated = [name for at, name in self.names(arguments).items() if viewed[at].requires_grad]
            # A weight that two layers share has one gradient.
            learned = {id(weights[each.name]): each for each in wanted if weights[each.name].requires_grad}
            self.plan = replace(self.plan, backward=True, gradients=tuple(learned.values()))

    def _call(self, model: Any, arguments: Arguments) -> object:
        self.enter()
        return Callee(model, self.plan).prepare(arguments)()

    def _learn_writes(self, before: Arguments, after: Arguments, outputs: Sequence[torch.Tensor]) -> None:
        """By content, since `_version` misses fused optimizers, `.data` and batch norms."""
        pairs = enumerate(zip(before.tensors, after.tensors, strict=True))
        changed = {at for at, (old, new) in pairs if old is not new and not same_bits(old, new)}
        self.changed |= changed
        for index, name in self.names(before).items() if changed else ():
            view = before.views[index]
            if view.storage not in changed or name in self.written or is_named(name, self.calls.scratch):
                continue
            old, new = view.of(before.tensors[view.storage]), view.of(after.tensors[view.storage])
            if not any(_covers(output, new) for output in outputs) and not (view.window and same_bits(old, new)):
                self.written.append(name)

    def _collect(self, value: object, arguments: Arguments) -> WholeAnswer:
        parts, returned = self._tensors(value), _returned(value)
        extras = len(value.gradients) + len(value.statistics) if isinstance(value, Answer) else 0
        indices = {name: index for index, name in self.names(arguments).items()} if self.written else {}
        written = tuple(indices[name] for name in self.written)
        views = (arguments.views[index] for index in written)
        results = [view.of(arguments.tensors[view.storage]).detach() for view in views]
        return WholeAnswer([*parts, *results], written, returned, len(parts) - extras)

    def _tensors(self, value: object) -> list[torch.Tensor]:
        try:
            return [output.detach().to(self.device).resolve_conj() for output in output_tensors(value)]
        except NotATensorError as error:
            raise TypeError(f"it must return plain tensors or numbers, and returned a {error}") from None

    def _has_large_weights(self) -> bool:
        try:
            with _ShapesOnly():
                model = build_model(self.module.Model, self.model_arguments, 0, "meta", on_device=True)
        except Exception:
            # It reads the values of its weights. The real build reports any other fault.
            return False
        return packed_bytes([*model.parameters(), *model.buffers()]) > LARGE_WEIGHT_BYTES


class _ShapesOnly(TorchFunctionMode):
    """On the meta device, the first `randn` or product imports torch's compiler, which takes seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.randn, torch.rand):
            return torch.empty(*args, **(kwargs or {}) | {"device": "meta"})
        if getattr(func, "__name__", "") in _ARITHMETIC and len(args) == 2 and isinstance(args[1], int | float):
            return args[0]
        return func(*args, **(kwargs or {}))


def _returned(value: object) -> object:
    return value.returned if isinstance(value, Answer) else value


def _covers(output: torch.Tensor, argument: torch.Tensor) -> bool:
    """Whether the output is that argument, perhaps in another shape."""
    if (output.data_ptr(), output.nbytes) != (argument.data_ptr(), argument.nbytes):
        return False
    layouts = [sorted(zip(each.stride(), each.shape, strict=True)) for each in (output, argument)]
    return layouts[0] == layouts[1] or all(is_dense(each.shape, each.stride()) for each in (output, argument))


def _has_gradient(tensor: torch.Tensor) -> bool:
    return tensor.is_complex() or (tensor.is_floating_point() and tensor.element_size() > 1)


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    real = torch.float64 if is_convertible_float(tensor) else tensor.dtype
    return tensor.to(torch.complex128 if tensor.is_complex() else real, copy=True)


@contextlib.contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
