"""nvcc's command line. It follows torch's own builder, so that the code comes out the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from kerneljudge.judge.builder.compiling.steps import Step
from kerneljudge.judge.builder.compiling.target import Target
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Kind, Request
from kerneljudge.judge.text import Text, say

_TORCH_NVCC_FLAGS = (
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
)
_ARCHITECTURE_OPTIONS = ("-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code")
# Calls whose only effect is to wait for the GPU. In a timed call they return at once: see waits.py.
WAITS = (
    *("cudaDeviceSynchronize", "cudaThreadSynchronize", "cudaStreamSynchronize", "cudaStreamSynchronize_ptsz"),
    *("cudaEventSynchronize", "cuCtxSynchronize", "cuCtxSynchronize_v2", "cuStreamSynchronize"),
    *("cuStreamSynchronize_ptsz", "cuEventSynchronize"),
    # torch::cuda::synchronize, c10::cuda::device_synchronize and c10::cuda::CUDAStream::synchronize.
    *(
        "_ZN5torch4cuda11synchronizeEl",
        "_ZN3c104cuda18device_synchronizeEv",
        "_ZNK3c104cuda10CUDAStream11synchronizeEv",
    ),
)


class NvccTarget(Target):
    def refusal(self, toolchain: Toolchain) -> Refusal | None:
        if toolchain.cuda:
            return None
        text = say("This judge cannot compile CUDA code: it finds no nvcc. Install the CUDA toolkit, or set CUDA_HOME.")
        return Refusal(Verdict.JUDGE_ERROR, text)

    def compiler(self, toolchain: Toolchain, request: Request, common: Sequence[str]) -> list[str]:
        assert toolchain.cuda
        assert self._device.capability
        target = architecture_of(self._device.capability)
        own = take_architecture(request.cuda_cflags).kept
        return [
            str(toolchain.cuda / "bin/nvcc"),
            *common,
            *(() if request.kind is Kind.PLAIN else _TORCH_NVCC_FLAGS),
            "--expt-relaxed-constexpr",
            f"-gencode=arch=compute_{target},code=[compute_{target},sm_{target}]",
            "--compiler-options=-fPIC",
            "-Xptxas=-v",
            *(() if {"-G", "--device-debug"} & set(own) else ("-lineinfo",)),
            *own,
            *(() if any(flag.startswith(("-std", "--std")) for flag in own) else (toolchain.standard,)),
        ]

    def host_compiler(self, toolchain: Toolchain, request: Request) -> list[str]:
        wraps = ["-Wl," + ",".join(f"--wrap={name}" for name in WAITS)] if request.with_cuda else []
        return [str(toolchain.cxx), *wraps]

    def support(self, toolchain: Toolchain) -> Step | None:
        waits = "-DWAITS=" + " ".join(f"WAIT({name})" for name in WAITS)
        argv = [str(toolchain.cxx), "-shared", "-fPIC", waits, "waits.cpp", "-ldl", "-o", "waits.so"]
        return Step(argv, {"waits.cpp": files(__package__).joinpath("waits.cpp").read_bytes()}, "waits.so")

    def notes(self, request: Request) -> list[Text]:
        dropped = take_architecture(request.cuda_cflags).architecture
        if not (dropped and request.has_kernels and self._device.capability):
            return []
        target, flags = f"sm_{architecture_of(self._device.capability)}", " ".join(dropped)[:200]
        return [say("The judge compiles for $target, so it left out $flags.", target=target, flags=flags)]


@dataclass(frozen=True)
class CudaFlags:
    kept: list[str]
    architecture: list[str]


def architecture_of(capability: tuple[int, int]) -> str:
    """From Hopper on, the `a` targets add the instructions of that one chip, such as wgmma and tcgen05."""
    major, minor = capability
    return f"{major}{minor}{'a' if major >= 9 else ''}"


def take_architecture(flags: Sequence[str]) -> CudaFlags:
    kept, architecture = [], []
    remaining = iter(flags)
    for flag in remaining:
        if flag in _ARCHITECTURE_OPTIONS:
            architecture.append(f"{flag} {next(remaining, '')}")
        elif flag.partition("=")[0] in _ARCHITECTURE_OPTIONS:
            architecture.append(flag)
        else:
            kept.append(flag)
    return CudaFlags(kept, architecture)
