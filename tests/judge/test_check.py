import math
import statistics
import subprocess
import sys
from types import ModuleType
from unittest.mock import Mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.problem.model import Allclose, Case, Precision
from kerneljudge.judge.referee.checking.bound import Bound, Expected
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.referee.timing.statistics import Estimate, clearly_differ, steady_median
from kerneljudge.judge.runtime.tensors import is_dense

scales = st.integers(-30, 30).map(lambda power: 10.0**power)
seeds = st.integers(0, 2**32)


def drawn(seed, scale, dtype=torch.float32, precision=None, allclose=None):
    truth = torch.randn(2000, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)) * scale
    expected = Expected(truth.to(dtype), truth)
    bound = Bound(dtype, precision, allclose)
    bound.calibrate(expected)
    return bound, expected


@given(seeds, scales)
def test_the_verdict_does_not_depend_on_the_scale(seed, scale):
    bound, expected = drawn(seed, scale)
    right = expected.reference
    assert bound.passes(right * (1 + 2e-5), expected)
    assert not bound.passes(right * (1 + 3e-4), expected)
    assert not bound.passes(torch.zeros_like(right), expected)


@given(seeds, st.integers(0, 1999), st.sampled_from([math.nan, math.inf, -math.inf, 50.0]))
def test_one_wrong_element_is_found_by_every_way_of_asking(seed, index, value):
    bound, expected = drawn(seed, 1.0)
    got = expected.reference.clone()
    got[index] = value
    errors = bound.compare(got, expected)
    assert (errors.wrong, errors.allclose) == (1, False)
    assert math.isfinite(errors.max_abs + errors.sum_abs + errors.accuracy(got.dtype))
    assert not bound.passes(got, expected)
    assert bound.wrong_elements(got, expected).nonzero().tolist() == [[index]]


@pytest.mark.parametrize(
    ("precision", "enough", "too_little"),
    [
        (Precision.FP32, torch.float32, torch.float16),
        (Precision.TF32, torch.float16, torch.float8_e4m3fn),
        (Precision.FP16, torch.float16, torch.float8_e4m3fn),
        (Precision.BF16, torch.bfloat16, torch.float8_e4m3fn),
        (Precision.EXACT, torch.float32, torch.float16),
    ],
)
def test_a_precision_class_takes_its_own_rounding_and_no_coarser(precision, enough, too_little):
    bound, expected = drawn(1, 1.0, precision=precision)
    assert bound.passes(expected.reference.to(enough).float(), expected)
    assert not bound.passes(expected.reference.to(too_little).float(), expected)


@pytest.mark.parametrize(("precision", "widens"), [(None, False), (Precision.FP16, True)])
def test_the_last_rounding_widens_only_a_bound_that_is_too_fine_for_the_type(precision, widens):
    truth = torch.tensor(1.0038, dtype=torch.float64)
    bound = Bound(torch.bfloat16, precision, None)
    bound.calibrate(Expected(truth.bfloat16(), truth))
    assert (bound.tolerance > bound.least_tolerance) == widens


def test_a_noisy_reference_widens_the_bound_but_never_for_zeros():
    bound, expected = drawn(1, 1.0)
    noise = torch.randn(2, 2000, generator=torch.Generator().manual_seed(2)) * 1e-4
    got = expected.reference + 3 * noise[0]
    assert not bound.passes(got, expected)
    noisy = Expected(expected.reference + noise[1], expected.truth)
    bound.calibrate(noisy)
    assert bound.passes(got, noisy)
    hopeless = Expected(-expected.reference, expected.truth)
    bound.calibrate(hopeless)
    assert not bound.passes(torch.zeros(2000), hopeless)


@pytest.mark.parametrize("blank", [0.0, -math.inf, -1e9])
def test_the_few_values_of_a_sparse_output_have_the_bound_of_a_dense_one(blank):
    dense, expected = drawn(1, 100.0)
    truth = torch.cat([expected.truth, torch.full((200_000,), blank, dtype=torch.float64)])
    sparse = Bound(torch.float32, None, None)
    sparse.calibrate(Expected(truth.float(), truth))
    assert (sparse.scale, sparse.tolerance) == pytest.approx((dense.scale, dense.tolerance))


@pytest.mark.parametrize("filler", [lambda _: -1e4, lambda _: -1e9, lambda dtype: torch.finfo(dtype).min])
@pytest.mark.parametrize("added", [False, True])
def test_the_filler_of_a_mask_hides_no_error_in_the_rest(filler, added):
    scores, mask = drawn(1, 1.0)[1].truth, torch.arange(2000) % 3 > 0

    def masked(values):
        return values.where(~mask, values * added + filler(values.dtype))

    bound, expected = Bound(torch.float32, None, None), Expected(masked(scores.float()), masked(scores))
    bound.calibrate(expected)

    close = bound.compare(masked((scores * (1 + 1e-5)).float()), expected)
    assert (close.wrong, close.accuracy(torch.float32)) == (0, pytest.approx(5, abs=0.01))
    assert bound.compare(masked(scores.half().float()), expected).wrong > 100
    assert bound.compare(scores.float(), expected).wrong == mask.sum()


@pytest.mark.parametrize("rest", [[0.0], [0.5, 9e3]], ids=["beside zeros", "far apart by chance"])
def test_large_values_that_are_no_filler_count_for_the_accuracy(rest):
    bound = Bound(torch.float32, None, None)
    for other in rest:
        truth = torch.tensor([other, 3e4], dtype=torch.float64)
        bound.calibrate(Expected(truth.float(), truth))

    got = (truth + torch.tensor([0, 0.3])).float()
    assert bound.compare(got, Expected(truth.float(), truth)).accuracy(torch.float32) == pytest.approx(5, abs=0.05)


def test_a_problem_may_choose_plain_allclose():
    bound, expected = drawn(1, 1e-7, allclose=Allclose())
    assert bound.compare(torch.zeros(2000), expected).wrong == 0
    assert bound.compare(torch.full((2000,), 2e-5), expected).wrong == 2000


@pytest.mark.parametrize(("allclose", "wrong"), [(Allclose(rtol=0.1, atol=0.5), 2), (Allclose(rtol=0, atol=1), 1)])
def test_plain_allclose_lets_integers_differ_only_by_its_absolute_part(allclose, wrong):
    right = torch.tensor([100, 100, -128], dtype=torch.int8)
    got = torch.tensor([100, 101, 127], dtype=torch.int8)
    assert Bound(torch.int8, None, allclose).compare(got, Expected(right, right)).wrong == wrong


@pytest.mark.parametrize(
    ("dtype", "error", "digits"),
    [(torch.float32, 0, 7.22), (torch.float32, 1e-5, 5), (torch.float16, 0, 3.31), (torch.float64, 1e-12, 12)],
)
def test_accuracy_is_correct_digits_up_to_the_type(dtype, error, digits):
    bound, expected = drawn(1, 1.0, dtype)
    got = (expected.truth * (1 + error)).to(dtype)
    assert bound.compare(got, expected).accuracy(dtype) == pytest.approx(digits, abs=0.01)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 16)), max_size=3))
def test_dense_means_that_each_place_is_used_once(dimensions):
    shape, strides = [size for size, _ in dimensions], [stride for _, stride in dimensions]
    places = torch.arange(200).as_strided(shape, strides).flatten().tolist()
    assert is_dense(shape, strides) == (sorted(places) == list(range(len(places))))


def test_the_interval_holds_the_true_ratio_about_as_often_as_it_says():
    random = torch.Generator().manual_seed(0)
    runs = (100 + torch.randn(100, 2, 40, generator=random)).tolist()
    intervals = [(Estimate.of_median(first) / Estimate.of_median(second)).interval() for first, second in runs]
    assert sum(low <= 1 <= high for low, high in intervals) >= 88
    assert all(high - low < 0.02 for low, high in intervals)


@given(st.lists(st.floats(1, 1e4), min_size=1, max_size=9))
def test_no_samples_move_a_steady_median_far_from_the_plain_one(samples):
    assert steady_median(samples, 0) == statistics.median(samples)
    assert steady_median(samples, 1.5) == pytest.approx(statistics.median(samples), abs=0.751)


def test_a_steady_median_varies_less_with_the_jitter():
    runs = (50 + 0.7 * torch.randn(2000, 56, generator=torch.Generator().manual_seed(0))).numpy()
    assert steady_median(runs, 1.5).std() < 0.85 * steady_median(runs, 0).std()


def test_the_control_fails_on_a_shift_and_not_on_noise():
    steady = [100.0 + each % 3 for each in range(30)]
    assert clearly_differ(steady, [each * 1.1 for each in steady], 0.05)
    assert not clearly_differ(steady, [50.0, 200.0] * 15, 0.05)


def task_of(output):
    module = ModuleType("reference")
    source = f"class Model(torch.nn.Module):\n  def forward(self, x): return {output}\ndef get_init_inputs(): return []"
    exec(f"import torch\nsize = 1\ndef get_inputs(): return [torch.randn(1000) * size]\n{source}", vars(module))
    return Task(module, Case(), cpu_device(), None, None)


def test_the_errors_of_a_wrong_answer_cover_all_of_it():
    task = task_of("x.repeat(1000)")
    draw = task.quick_draw()
    for _ in range(2):
        (errors,) = task.compare([draw.expected[0].reference + 1], draw)
        assert errors.wrong == errors.elements == 1_000_000


def test_the_rounding_of_a_single_number_is_not_taken_for_another_function():
    for _ in range(20):
        task = task_of("(x.abs().mean() + 1000.5) - 1000.5")
        for _ in range(4):
            task.calibrate(task.draw())
        assert not task.diverging


@pytest.mark.parametrize("offset", [0, 10_000], ids=["exact enough", "inexact"])
def test_a_large_case_with_a_small_output_takes_many_truths_only_if_they_matter(offset, monkeypatch):
    monkeypatch.setattr("kerneljudge.judge.referee.checking.task.COSTLY_TRUTH_BYTES", 4000)
    task = task_of(f"((x + {offset}) - {offset}).view(10, 100).sum(0)")
    in_float64 = Mock(wraps=task.answer_in_float64)
    monkeypatch.setattr(task, "answer_in_float64", in_float64)
    survey(task)
    assert task.calibrations >= 7
    assert in_float64.call_count == (task.calibrations if offset else 2)
    assert (task.bounds[0].tolerance > 1e-4) == bool(offset)


def test_a_hard_input_widens_the_bound_for_itself_alone():
    task = task_of("x * 2")
    module = task.module

    def is_right_off_by(error):
        draw = task.quick_draw()
        return not task.compare([draw.expected[0].reference + error], draw)[0].wrong

    module.size = 1000
    assert is_right_off_by(0.05)
    module.size = 1
    assert not is_right_off_by(0.05)


@pytest.mark.gpu
@pytest.mark.shares_gpu
def test_the_gpus_one_pass_gives_the_figures_of_the_plain_way():
    """In a process of its own, so that this one holds no context."""
    check = """
import torch
from kerneljudge.judge.referee.checking.bound import Bound, Expected
for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
    for count in (1, 1000, 5_000_001):
        truth = torch.randn(count, dtype=torch.float64, device="cuda")
        reference, got = truth.to(dtype), (truth * (1 + torch.finfo(dtype).eps)).to(dtype)
        for expected in (Expected(reference, truth), Expected(reference, reference)):
            bound = Bound(dtype, None, None)
            bound.calibrate(expected)
            quick, plain = bound._compare_at_once(got, expected), bound._compare_chunk(got, reference, expected.truth)
            for name, value in vars(plain).items():
                assert abs(getattr(quick, name) - value) <= 1e-9 * value, (dtype, count, name)
            for wrong in (9.0, torch.nan, torch.inf):
                bad = got.clone()
                bad[-1] = wrong
                assert bound.compare(bad, expected).wrong == 1, (dtype, count, wrong)
"""
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
