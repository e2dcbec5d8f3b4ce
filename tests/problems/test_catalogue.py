import pytest

from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.problem import Arithmetic, Precision
from kerneljudge.retired.catalogue import Ceilings, cards, find_card, floor_us, needs_measuring, throughput


def gpu(name):
    return Device(kind=DeviceKind.CUDA, name=name, memory_bytes=1 << 30, capability=(9, 0))


H100 = gpu("NVIDIA H100 80GB HBM3")


@pytest.mark.parametrize(
    ("name", "bandwidth"),
    [
        ("Tesla T4", 320),
        ("NVIDIA A100-SXM4-40GB", 1555),
        ("NVIDIA A100-PCIE-40GB", 1555),
        ("NVIDIA A100-SXM4-80GB", 2039),
        ("NVIDIA A100 80GB PCIe", 1935),
        ("NVIDIA H100 80GB HBM3", 3350),
        ("NVIDIA H100 PCIe", 2000),
        ("NVIDIA H200", 4800),
        ("NVIDIA L40S", 864),
        ("NVIDIA GeForce RTX 3090", 936),
        ("NVIDIA GeForce RTX 4090", 1008),
        ("NVIDIA GeForce RTX 5090", 1792),
        ("NVIDIA B200", 7700),
    ],
)
def test_a_card_is_found_by_the_drivers_name(name, bandwidth):
    assert find_card(gpu(name)).gigabytes_per_second == bandwidth


@pytest.mark.parametrize("name", ["RTX 4090 D", "RTX 4090 Laptop GPU", "RTX 3090 Ti", "H200 NVL", "H100 NVL", "GB200"])
def test_a_near_name_is_another_card(name):
    device = gpu(f"NVIDIA {name}")
    assert find_card(device) is None
    assert needs_measuring(device, Precision.FP32)
    assert floor_us(device, 10**9) is None


def test_peaks_name_their_accumulator_and_keep_sparsity_apart():
    dense = find_card(gpu("NVIDIA GeForce RTX 4090")).dense
    assert [round(dense[kind]) for kind in ("fp16-acc16", "fp16", "fp32")] == [330, 165, 83]
    assert round(find_card(H100).dense[Arithmetic.FP16]) == 989
    for card in cards():
        assert card.sources
        for arithmetic, peak in card.sparse.items():
            assert peak == pytest.approx(2 * card.dense[arithmetic], rel=0.02)


@pytest.mark.parametrize(
    ("card", "profile", "cores", "memory"),
    [
        ("NVIDIA A100-SXM4-40GB", "1g.5gb", 1, 1),
        ("NVIDIA A100-SXM4-40GB", "1c.3g.20gb", 1, 4),
        ("NVIDIA H100 80GB HBM3", "1g.20gb", 1, 2),
        ("NVIDIA H100 80GB HBM3", "1g.10gb+me", 1, 1),
        ("NVIDIA H200", "3g.71gb", 3, 4),
        ("NVIDIA B200", "7g.180gb", 7, 8),
    ],
)
def test_a_mig_slice_has_its_share(card, profile, cores, memory):
    whole, part = find_card(gpu(card)), find_card(gpu(f"{card} MIG {profile}"))
    assert part.gigabytes_per_second == pytest.approx(whole.gigabytes_per_second * memory / 8)
    assert part.dense[Arithmetic.BF16] == pytest.approx(whole.dense[Arithmetic.BF16] * cores / 7)


def test_the_nearer_ceiling_is_the_bound():
    copy = throughput(H100, Precision.FP32, 1_675_000_000, 10**6, 1000)
    assert (copy.bound, copy.gigabytes_per_second, copy.speed_of_light) == ("memory", 1675, 0.5)
    product = throughput(H100, Precision.BF16, 10**8, 494_700_000_000, 1000)
    assert (product.bound, product.teraflops, product.speed_of_light) == ("compute", 494.7, 0.5)
    sparse = throughput(H100, Arithmetic.FP16, 10**8, 494_700_000_000, 1000, sparse=True)
    assert sparse.speed_of_light == pytest.approx(0.25, rel=1e-3)


def test_an_unknown_card_is_held_against_what_was_measured():
    device = gpu("NVIDIA X1")
    assert throughput(device, Precision.FP32, 10**6, 10**9, 100).speed_of_light is None
    measured = Ceilings(gigabytes_per_second=100, teraflops=20)
    assert throughput(device, Precision.FP32, 10**6, 10**9, 100, measured).speed_of_light == 0.5
    assert throughput(device, Precision.EXACT, 10**6, None, 100, measured).speed_of_light == 0.1


def test_a_known_card_is_measured_only_for_an_arithmetic_it_has_no_peak_for():
    assert needs_measuring(gpu("Tesla T4"), Precision.BF16)
    assert not needs_measuring(H100, Precision.BF16)
    assert not needs_measuring(H100, Precision.EXACT)


def test_the_floor_lies_under_the_datasheets_time_and_spares_what_fits_the_cache():
    assert 0.7 * 1000 < floor_us(H100, 3_350_000_000) < 1000
    assert floor_us(H100, 10**7) == 0
