"""Small things of `judge` whose facts now belong to a platform, a language or a convention."""

from kerneljudge.judge.conventions import convention_named
from kerneljudge.judge.device import DeviceKind, platform_named
from kerneljudge.judge.languages import gpu_code, source_suffixes
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.submission import Rejected

_CUDA, _NOISES = platform_named(DeviceKind.CUDA), {kind: platform_named(kind).noise for kind in DeviceKind}

GPU_CODE = gpu_code()
GPU_PRELOAD = tuple(part.partition(":")[0] for part in (_CUDA.parts.caller, _CUDA.parts.schedule))
JITTER_US = {kind: noise.jitter_us for kind, noise in _NOISES.items()}
LENGTHS_US = {kind: platform_named(kind).self_test_us for kind in DeviceKind}
SHARED_ERROR_US = {kind: noise.run_error_us for kind, noise in _NOISES.items()}
SHORTEST_US = {kind: noise.shortest_us for kind, noise in _NOISES.items()}
SOURCE_SUFFIXES = source_suffixes()


def missing_model(file: str) -> Rejected:
    return Rejected(Verdict.COMPILE_ERROR, convention_named("model_new").missing(file))
