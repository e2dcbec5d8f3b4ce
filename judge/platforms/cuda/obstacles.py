"""Why the judge cannot use a GPU that the machine has."""

import ctypes

from kerneljudge.judge.text import Text, say

_COMPUTE_MODE_ATTRIBUTE = 20
_COMPUTE_MODES = {2: "PROHIBITED", 3: "EXCLUSIVE_PROCESS"}


def ask_driver() -> tuple[int, int]:
    """The newest CUDA that the driver runs, such as 12040, and the GPU's compute mode. Each is 0 if it does not say."""
    version, mode = ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0, 0
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetAttribute(ctypes.byref(mode), _COMPUTE_MODE_ATTRIBUTE, 0)
    return version.value, mode.value


def obstacle(torch: str, torch_cuda: str | None, started: bool, driver_cuda: int, compute_mode: int) -> Text | None:
    if compute_mode in _COMPUTE_MODES:
        return say(
            "This GPU is in the compute mode $mode, but the referee and each player need a context of their own. "
            "Run `nvidia-smi --compute-mode=DEFAULT` as root.",
            mode=_COMPUTE_MODES[compute_mode],
        )
    if started:
        return None
    if torch_cuda is None:
        return say("torch $version cannot use this GPU. Install its CUDA build.", version=torch)
    if 0 < driver_cuda // 1000 < int(torch_cuda.partition(".")[0]):
        return say(
            "torch $version is built for CUDA $needed, but the NVIDIA driver runs only CUDA $has. Update the driver, "
            "or install a build of torch for CUDA $major.",
            version=torch,
            needed=torch_cuda,
            has=f"{driver_cuda // 1000}.{driver_cuda % 1000 // 10}",
            major=driver_cuda // 1000,
        )
    return say("CUDA did not start. See whether `nvidia-smi` works here, and restart the container if it does not.")
