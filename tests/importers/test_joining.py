import pytest
import torch

from kerneljudge.judge.problem.porting.joining import join
from tests.importers.formats import GPU_MODE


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


@pytest.mark.parametrize(
    ("draw", "device"), [("torch.randn(F)", "meta"), ("torch.tensor(torch.randn(F).numpy())", "cpu")]
)
def test_the_input_that_shows_the_outputs_types_is_drawn_on_the_device_if_it_can_be(importing, draw, device):
    reference = (
        f"import torch\ndrawn = []\ndef generate_input(F, seed): return {draw}\n"
        "def ref_kernel(x): return drawn.append(x.device.type) or x.half()\n"
        "def check_implementation(x, y): return True\n"
    )
    (outcome,) = importing(GPU_MODE | {"set/shelf/damp_py/reference.py": reference})
    names = {"__name__": __name__}
    exec((outcome.folder / "reference.py").read_text(), names)
    names |= {"JUDGE_DEVICE": "meta", "case_sizes": lambda: {"F": 3}}

    assert (names["get_init_inputs"](), names["drawn"]) == ([[torch.float16]], [device])
