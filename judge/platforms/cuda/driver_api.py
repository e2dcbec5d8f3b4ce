"""The few CUDA driver calls that torch does not offer. `cuda.bindings` comes with torch's CUDA build."""

import ctypes
import functools
from importlib.resources import files
from typing import Any

import torch
from cuda.bindings import driver, nvrtc

KERNELS = ("stamp", "open_gate", "clock_rate", "copy", "displace", "flush", "errors", "spin")
# Read at import: a confined process cannot open the package's files.
SOURCE = files(__package__).joinpath("kernels.cu").read_bytes()
AS_DESCRIPTOR = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
DEFAULT_STREAM = 0


class CudaError(RuntimeError):
    pass


def checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY and isinstance(status, driver.CUresult):
        raise torch.OutOfMemoryError("CUDA out of memory")
    if status != 0:
        raise CudaError(f"CUDA error: {status.name}")
    return values[0] if values else None


def create_shared(size: int) -> tuple[torch.Tensor, int]:
    """Device memory as a byte tensor, and a descriptor with which another process can map it."""
    properties = driver.CUmemAllocationProp()
    properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.requestedHandleTypes = AS_DESCRIPTOR
    handle = checked(driver.cuMemCreate(size, properties, 0))
    descriptor = int(checked(driver.cuMemExportToShareableHandle(handle, AS_DESCRIPTOR, 0)))
    return _map(handle, size), descriptor


def open_shared(descriptor: int, size: int) -> torch.Tensor:
    return _map(checked(driver.cuMemImportFromShareableHandle(descriptor, AS_DESCRIPTOR)), size)


def close_shared(memory: torch.Tensor) -> None:
    checked(driver.cuMemUnmap(memory.data_ptr(), memory.numel()))
    checked(driver.cuMemAddressFree(memory.data_ptr(), memory.numel()))


def allocate(size: int) -> int | None:
    status, address = driver.cuMemAlloc(size)
    return int(address) if status == driver.CUresult.CUDA_SUCCESS else None


def sleep_in_waits() -> None:
    checked(driver.cuDevicePrimaryCtxSetFlags(0, int(driver.CUctx_flags.CU_CTX_SCHED_BLOCKING_SYNC)))


def unchecked_error() -> str | None:
    """What the last failed call of the runtime left behind. An extension shares torch's copy of that library."""
    runtime = _runtime_library()
    return runtime.cudaGetErrorString(status).decode() if (status := runtime.cudaGetLastError()) else None


@functools.cache
def _runtime_library() -> ctypes.CDLL:
    runtime = ctypes.CDLL(f"libcudart.so.{str(torch.version.cuda).partition('.')[0]}")
    runtime.cudaGetErrorString.restype = ctypes.c_char_p
    return runtime


def create_stream() -> int:
    """One that the default stream does not wait for. torch's own are shared out from a pool."""
    return int(checked(driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))


def wait_until(address: int, number: int, stream: int = DEFAULT_STREAM) -> None:
    at_least = driver.CUstreamWaitValue_flags.CU_STREAM_WAIT_VALUE_GEQ
    checked(driver.cuStreamWaitValue32(stream, address, number, at_least))


def write_number(address: int, number: int, stream: int = DEFAULT_STREAM) -> None:
    checked(driver.cuStreamWriteValue32(stream, address, number, 0))


def write_offset(address: int, offset: int) -> None:
    checked(driver.cuStreamWriteValue64(DEFAULT_STREAM, address, offset, 0))


def peak_bytes_per_second() -> float:
    kilohertz, bits = (
        checked(driver.cuDeviceGetAttribute(attribute, 0))
        for attribute in (
            driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
            driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        )
    )
    return float(2 * kilohertz * 1000 * bits / 8)


def peak_megahertz() -> float:
    return float(
        checked(driver.cuDeviceGetAttribute(driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 0)) / 1000
    )


def launch(name: str, *arguments: int, blocks: int = 1, threads: int = 1, stream: int = DEFAULT_STREAM) -> None:
    values = [ctypes.c_uint64(argument) for argument in arguments]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    kernel = load_kernels()[name]
    checked(driver.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, ctypes.addressof(pointers), 0))


@functools.cache
def load_kernels() -> dict[str, Any]:
    """Loading waits for the device, so it must happen before a stream is held."""
    major, minor = torch.cuda.get_device_capability()
    module = checked(driver.cuModuleLoadData(compile_kernels(f"sm_{major}{minor}")))
    return {name: checked(driver.cuModuleGetFunction(module, name.encode())) for name in KERNELS}


@functools.cache
def compile_kernels(architecture: str) -> bytes:
    program = checked(nvrtc.nvrtcCreateProgram(SOURCE, b"kernels.cu", 0, [], []))
    checked(nvrtc.nvrtcCompileProgram(program, 1, [f"--gpu-architecture={architecture}".encode()]))
    cubin = bytearray(checked(nvrtc.nvrtcGetCUBINSize(program)))
    checked(nvrtc.nvrtcGetCUBIN(program, cubin))
    return bytes(cubin)


def _map(handle: Any, size: int) -> torch.Tensor:
    address = checked(driver.cuMemAddressReserve(size, 0, 0, 0))
    checked(driver.cuMemMap(address, size, 0, handle, 0))
    # The mapping keeps the memory from here on.
    checked(driver.cuMemRelease(handle))
    access = driver.CUmemAccessDesc()
    access.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    checked(driver.cuMemSetAccess(address, size, [access], 1))

    class Memory:
        def __init__(self) -> None:
            self.__cuda_array_interface__ = {
                "shape": (size,),
                "typestr": "|u1",
                "data": (int(address), False),
                "version": 2,
            }

    return torch.as_tensor(Memory(), device="cuda")
