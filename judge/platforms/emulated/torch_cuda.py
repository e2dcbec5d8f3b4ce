"""Shows the submission's Python a GPU, while its tensors stay on the processor. Torch's own code sees no change."""

import contextlib
import sys
from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

import torch
from torch.jit._builtins import _register_builtin
from torch.utils._device import _device_constructors

from kerneljudge.judge.platforms.emulated.submission_code import SubmissionCode

_GPU = torch.device("cuda", 0)
# As include/emulated/host.h has them.
_PROPERTIES = SimpleNamespace(
    name="Emulated GPU",
    major=9,
    minor=0,
    total_memory=80 << 30,
    L2_cache_size=50 << 20,
    max_threads_per_block=1024,
    max_threads_per_multi_processor=2048,
    multi_processor_count=132,
    regs_per_multiprocessor=64 << 10,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=227 << 10,
    shared_memory_per_multiprocessor=228 << 10,
    warp_size=32,
)


class _Finished:
    """A stream or an event. All work is done before its call returns."""

    cuda_stream = 0

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def _idle(self, *_: object, **__: object) -> "_Finished":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    record = record_event = synchronize = query = wait = wait_event = wait_stream = _idle

    def elapsed_time(self, end: object) -> float:
        return 1.0


_ANSWERS: dict[str, object] = {
    **dict.fromkeys(("empty_cache", "init", "manual_seed", "manual_seed_all", "set_device", "synchronize")),
    **dict.fromkeys(("current_stream", "default_stream"), _Finished()),
    **dict.fromkeys(("is_available", "is_bf16_supported", "is_initialized"), True),
    **dict.fromkeys(("current_device", "is_current_stream_capturing"), 0),
    "stream": contextlib.nullcontext(),
    "device_count": 1,
    "get_arch_list": ["sm_90"],
    "get_device_capability": (_PROPERTIES.major, _PROPERTIES.minor),
    "get_device_name": _PROPERTIES.name,
    "get_device_properties": _PROPERTIES,
    "mem_get_info": (_PROPERTIES.total_memory,) * 2,
}


def imitate_cuda(code: SubmissionCode) -> None:
    def for_submission(real: Callable[..., object], answer: object) -> Callable[..., object]:
        return lambda *args, **kwargs: answer if code.runs_in(sys._getframe(1)) else real(*args, **kwargs)

    cuda = vars(torch.cuda)
    cuda.update({name: for_submission(cuda[name], answer) for name, answer in _ANSWERS.items()})
    cuda.update(dict.fromkeys(("Event", "Stream", "device", "device_of"), _Finished))
    cuda["_lazy_init"] = lambda: code.stop("lack", feature="this use of torch.cuda")
    cuda["CUDAGraph"] = cuda["graph"] = lambda *_, **__: code.stop("lack", feature="CUDA graphs")
    # Its kernels are PyTorch's and not the submission's, so the code runs as it is written.
    vars(torch)["compile"] = _uncompiled

    tensor: Any = torch.Tensor
    for name, answer in (("is_cuda", True), ("is_cpu", False), ("device", _GPU)):
        setattr(tensor, name, property(for_submission(getattr(tensor, name).__get__, answer)))
    tensor.get_device = for_submission(tensor.get_device, 0)
    tensor.cuda = lambda self, *_, **__: _on_device(self)
    tensor.pin_memory = lambda self, *_, **__: self
    tensor.record_stream = lambda *_: None
    move = _taking_cuda(tensor.to)
    tensor.to = lambda self, *args, **kwargs: move(
        _on_device(self) if any(map(_is_gpu, (*args, *kwargs.values()))) else self, *args, **kwargs
    )
    for name in (name for name in dir(tensor) if name.startswith("new_")):
        setattr(tensor, name, _taking_cuda(getattr(tensor, name)))
    factories = {each.__name__ for each in _device_constructors()} | {
        name for name in dir(torch) if name.endswith("_like")
    }
    for name in factories & vars(torch).keys():
        setattr(torch, name, _taking_cuda(getattr(torch, name)))
        # TorchScript knows torch's functions by their identity.
        _register_builtin(getattr(torch, name), f"aten::{name}")
    vars(torch._C._nn)["_parse_to"] = _taking_cuda(torch._C._nn._parse_to)


def _uncompiled(model: object = None, **_: object) -> object:
    return _uncompiled if model is None else model


def _is_gpu(value: object) -> bool:
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def _on_device(tensor: torch.Tensor) -> torch.Tensor:
    """Memory that torch did not allocate, such as NumPy's, is host memory to a kernel."""
    return tensor if tensor.layout is not torch.strided or tensor.untyped_storage().resizable() else tensor.clone()


def _taking_cuda(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def on_processor(*args: object, **kwargs: object) -> Any:
        if _is_gpu(kwargs.get("device")) or isinstance(kwargs.get("device"), int):
            kwargs["device"] = "cpu"
        kwargs.pop("pin_memory", None)
        return function(*("cpu" if _is_gpu(each) else each for each in args), **kwargs)

    return on_processor
