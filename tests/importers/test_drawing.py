import pytest
import torch
from torch.overrides import TorchFunctionMode

from kerneljudge.judge.problem.porting.drawing import DRAWING


class WideTensors(TorchFunctionMode):
    largest = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.itemsize > 1:
            self.largest = max(self.largest, result.numel())
        return result


@pytest.fixture
def random_tensor():
    names = {"torch": torch, "JUDGE_DEVICE": "cpu"}
    exec(DRAWING, names)
    torch.manual_seed(0)
    return names["random_tensor"]


def test_large_fp8_weights_are_drawn_to_their_end_without_a_wider_copy(random_tensor):
    with WideTensors() as wide:
        weights = random_tensor([3, 2**23], "float8_e4m3fn")

    assert wide.largest < weights.numel()
    for part in (weights[0, :9999].float(), weights[-1, -9999:].float()):
        assert (part.std().item(), part.abs().max().item()) == (pytest.approx(0.96, abs=0.03), 2)


@pytest.mark.parametrize("shape", [[], [0, 4]])
def test_an_fp8_input_may_be_a_scalar_or_empty(random_tensor, shape):
    assert list(random_tensor(shape, "float8_e4m3fn").shape) == shape
