import pytest

from kerneljudge.judge.problem.porting.joining import join


@pytest.mark.parametrize(
    ("layer", "device"),
    [
        ("nn.Linear(4, (2 + 1))", "meta"),
        ("torch.nn.Linear(4, 3, bias=False,)", "meta"),
        ("nn.Linear(4, 3, device='cuda')", "meta"),
        ("nn.Linear(4, 3, device='cpu')", "cpu"),
        ("nn.Linear(4, 3, False, 'cpu')", "cpu"),
    ],
)
def test_a_layer_is_built_on_the_judges_device_unless_it_names_another(layer, device):
    names = {}
    exec(join({"task.py": f"from torch import nn\ndef build(): return {layer}\n".encode()}, ""), names)
    names["JUDGE_DEVICE"] = "meta"

    weight = names["build"]().weight

    assert (weight.device.type, weight.shape) == (device, (3, 4))
