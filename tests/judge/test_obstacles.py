import pytest

from kerneljudge.judge.platforms.cuda.obstacles import obstacle


@pytest.mark.parametrize(
    ("torch_cuda", "started", "driver", "mode", "words"),
    [
        ("13.0", True, 13000, 0, None),
        ("12.6", True, 12040, 0, None),
        (None, False, 13000, 0, "Install its CUDA build"),
        ("13.0", False, 12040, 0, "runs only CUDA 12.4. Update the driver, or install a build of torch for CUDA 12."),
        ("13.0", True, 13000, 3, "EXCLUSIVE_PROCESS"),
        ("13.0", False, 13000, 0, "CUDA did not start"),
    ],
)
def test_what_keeps_the_judge_from_a_gpu_is_named(torch_cuda, started, driver, mode, words):
    found = obstacle("2.11.0", torch_cuda, started, driver, mode)
    assert words in str(found) if words else found is None
