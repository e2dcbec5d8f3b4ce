"""Lets a dry run on a builder with no GPU answer as the board's GPU would."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from torch.overrides import TorchFunctionMode

from kerneljudge.judge.device import Device

# Guesses, so that the file goes on to its builds. A source that has a wrong one written into it is built again, late.
_USUAL_PROPERTIES = {
    "L2_cache_size": 50 << 20,
    "max_threads_per_block": 1024,
    "max_threads_per_multi_processor": 2048,
    "multi_processor_count": 132,
    "regs_per_multiprocessor": 64 << 10,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 227 << 10,
    "shared_memory_per_multiprocessor": 228 << 10,
    "warp_size": 32,
}
_IDLE_CALLS = ("empty_cache", "init", "manual_seed", "manual_seed_all", "set_device", "synchronize", "_lazy_init")


@contextlib.contextmanager
def imitate_gpu(device: Device) -> Iterator[None]:
    """Tensors that are sent to the GPU go to the meta device, which has shapes but no memory."""
    major, minor = device.capability or (0, 0)
    properties = SimpleNamespace(
        name=device.name, major=major, minor=minor, total_memory=device.memory_bytes, **_USUAL_PROPERTIES
    )
    answers = dict.fromkeys(_IDLE_CALLS) | {
        "is_available": True,
        "is_bf16_supported": major >= 8,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_arch_list": [f"sm_{major}{minor}"],
        "mem_get_info": (device.memory_bytes, device.memory_bytes),
        "get_device_name": device.name,
        "get_device_properties": properties,
    }
    vars(torch.cuda).update({name: _constant(value) for name, value in answers.items()})
    vars(torch.cuda).update(dict.fromkeys(("CUDAGraph", "Event", "Stream", "current_stream", "stream"), MagicMock()))
    with _GpuAsMeta():
        yield


def _constant(value: object) -> Callable[..., object]:
    return lambda *_, **__: value


class _GpuAsMeta(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        descriptor = getattr(getattr(func, "__self__", None), "__name__", None)
        if descriptor == "is_cuda":
            return args[0].is_meta
        if descriptor == "device" and args[0].is_meta:
            return torch.device("cuda", 0)
        if func is torch.Tensor.cuda:
            return args[0].to("meta")
        if func in (torch.Tensor.to, torch._C._nn._parse_to):
            args = [_as_meta(argument) for argument in args]
        if "device" in kwargs:
            kwargs["device"] = _as_meta(kwargs["device"])
        return func(*args, **kwargs)


def _as_meta(value: object) -> object:
    return "meta" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value
