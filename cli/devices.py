"""Which device judges a file on this machine."""

from pathlib import Path

from kerneljudge.judge import Submission, SubmissionError
from kerneljudge.judge.device import Device, find_device
from kerneljudge.judge.platforms.emulated import PLATFORM, has_gpu_kernels


def device_for(named: str | None, submission: str | Path) -> Device:
    """With none named and no GPU, CUDA and Triton go to the emulator."""
    device = find_device(named)
    if named or device.platform.is_gpu:
        return device
    try:
        files = Submission.read(submission).files()
    except SubmissionError:
        # Judging it says what is wrong.
        return device
    return find_device(PLATFORM.name) if has_gpu_kernels(files) else device
