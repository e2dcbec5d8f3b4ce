"""Building a model the same way in the referee and in both players."""

import contextlib
import pickle
import random
from collections.abc import Callable
from typing import Any

import numpy.random
import torch

from kerneljudge.judge.options import Dtype
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.runtime.device_runtime import runtime_of

_CAST_TO = {Dtype.FP16: torch.float16, Dtype.BF16: torch.bfloat16}


def prepare_process(device: str) -> None:
    torch.set_grad_enabled(False)
    runtime_of(device).start()


def seed_everything(seed: int) -> None:
    # Not torch.manual_seed, which stores a traceback for each kind of device that has not started.
    for generator in (torch.default_generator, *torch.cuda.default_generators):
        generator.manual_seed(seed)
    random.seed(seed)
    numpy.random.seed([seed & 0xFFFFFFFF, seed >> 32])


def set_precision(precision: Precision | None) -> None:
    """cuDNN uses TF32 unless told not to, which would fail plain PyTorch on an fp32 problem."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision is Precision.TF32


def build_model(
    model_class: Callable[..., Any],
    arguments: bytes,
    seed: int,
    device: str,
    on_device: bool,
    training: bool = False,
    dtype: Dtype | None = None,
) -> Any:
    """Built on the CPU and then moved, as a plain script does, unless its weights are too large for that."""
    values = [value.to(device) if isinstance(value, torch.Tensor) else value for value in pickle.loads(arguments)]
    seed_everything(seed)
    with torch.device(device) if on_device else contextlib.nullcontext():
        model = model_class(*values)
    if isinstance(model, torch.nn.Module):
        model.to(device)
        if dtype:
            # Not `to`, which would also make complex weights real.
            model._apply(lambda weight: cast(weight, dtype))
        model.train(training)
    return model


def cast(tensor: torch.Tensor, dtype: Dtype | None) -> torch.Tensor:
    """Floats of 8 bits or fewer are a format that the problem is about, and stay."""
    return tensor.to(_CAST_TO[dtype]) if dtype and tensor.is_floating_point() and tensor.element_size() > 1 else tensor


def named_weights(model: object) -> dict[str, torch.Tensor]:
    """Parameters, buffers and plain tensor attributes, module by module."""
    modules = model.named_modules() if isinstance(model, torch.nn.Module) else [("", model)]
    weights = {}
    for prefix, module in modules:
        attributes = vars(module)
        for name, value in {
            **attributes.get("_parameters", {}),
            **attributes.get("_buffers", {}),
            **attributes,
        }.items():
            if isinstance(value, torch.Tensor) and is_plain(value) and value.numel():
                weights[f"{prefix}.{name}".lstrip(".")] = value
    return weights


def is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided and not tensor.is_meta


def constant_value(weight: torch.Tensor) -> float | None:
    if not weight.is_floating_point() or weight.element_size() == 1:
        return None
    low, high = (value.item() for value in torch.aminmax(weight.detach()))
    return low if low == high and abs(low) < float("inf") else None
