"""The helpers for a problem's `check_output`."""

import pytest
import torch

from kerneljudge.judge import checks


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_close_is_the_usual_bound_and_names_the_worst_element():
    x = torch.randn(10, 10)
    off = x.index_put((torch.tensor(3), torch.tensor(4)), torch.tensor(torch.nan))

    assert checks.close(x * 1.00002, x) is None
    assert checks.close(x * 1.005, x, tolerance=0.01) is None
    assert "are wrong" in checks.close(x * 1.005, x)
    assert "[3, 4]" in checks.close(off, x)
    assert "shape" in checks.close(x[1:], x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_a_whole_vector_may_change_its_sign_or_phase(dtype):
    vectors = torch.linalg.qr(torch.randn(3, 8, 8, dtype=dtype)).Q

    assert checks.up_to_sign(vectors * torch.randn(3, 1, 8, dtype=dtype).sgn(), vectors, dim=-2) is None
    assert checks.up_to_sign(vectors * torch.randn(3, 8, 8, dtype=dtype).sgn(), vectors, dim=-2)
    assert checks.up_to_sign(torch.zeros_like(vectors), vectors, dim=-2)


def test_any_order_keeps_the_rows_apart():
    x = torch.randint(100, (4, 50))

    assert checks.in_any_order(x.flip(1), x) is None
    assert checks.in_any_order(x.flip(0), x)


@pytest.mark.parametrize(
    ("indices", "options", "complaint"),
    [
        ([1, 2, 0], {}, None),
        ([1, 3, 2], {}, None),
        ([2, 1, 3], {}, "in order"),
        ([2, 1, 3], {"ordered": False}, None),
        ([1, 2, 4], {"ordered": False}, "top scores"),
        ([4, 0, 3], {"largest": False}, None),
        ([1, 2, 2], {}, "twice"),
        ([1, 2, -2], {}, "range"),
        ([1, 2, 5], {}, "range"),
        ([1, 2, 3], {"values": torch.tensor([[9.0, 5.0, 4.0]])}, "values"),
    ],
)
def test_top_k_takes_any_choice_among_equal_scores(indices, options, complaint):
    said = checks.top_k(torch.tensor([[5.0, 9.0, 5.0, 5.0, 1.0]]), torch.tensor([indices]), **options)

    assert said is None if complaint is None else complaint in said


def test_samples_must_follow_their_probabilities():
    logits = torch.randn(20_000, 32) * 2
    logits[:, 0] = -torch.inf
    right = logits.softmax(1)

    assert [checks.sampled_from(right, right.multinomial(2, True)) for _ in range(5)] == [None] * 5
    assert "follow" in checks.sampled_from(right, (logits / 0.8).softmax(1).multinomial(1))
    assert "follow" in checks.sampled_from(right, right.roll(1, 0).multinomial(1))
    assert "zero" in checks.sampled_from(right, torch.zeros(20_000, dtype=torch.long))
    assert "range" in checks.sampled_from(right, torch.full((20_000,), 32))
