import numpy as np
import pytest

from kerneljudge.contest.submissions import overlaps
from kerneljudge.contest.submissions.fingerprints import Prints

SHORT = """import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = torch.tanh(x)
        y.mul_(3)
        return y
"""
# Every run of it is in the starter code or the reference.
AS_THE_REFERENCE = (
    "import torch\nclass ModelNew(torch.nn.Module):\n  def forward(self, x):\n    return torch.tanh(x) * 3\n"
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SHORT, SHORT),
        (SHORT, SHORT.replace(" y", " out")),
        (AS_THE_REFERENCE, "# mine\n" + AS_THE_REFERENCE),
        (SHORT, f"# mine\n{SHORT}".replace("\n", "\r")),
    ],
    ids=["identical", "renamed", "no run of its own", "lines ended by CR"],
)
def test_a_short_copy_is_reported(one_world, first, second):
    ada, bob, cat = one_world.users("ada", "bob", "cat")
    ids = one_world.solve(ada, 10, source=first), one_world.solve(bob, 10, source=second)
    one_world.solve(cat, 10, source=SHORT.replace("y.mul_(3)", "y = y + y + y"))
    (pair,) = one_world.organizer.get("/problems/tanh/similarity")
    assert (pair["earlier"]["id"], pair["later"]["id"], pair["similarity"]) == (*ids, 1)
    comparison = one_world.organizer.get(f"/submissions/{ids[0]}/similarity/{ids[1]}")
    assert comparison["similarity"] == 1
    assert first.count("\n") in comparison["earlier_files"][0]["shared_lines"]


def corpus_of(sets):
    corpus = overlaps.Corpus([])
    for runs in sets:
        corpus.add(Prints(np.unique(runs), None))
    return corpus


def test_rare_and_common_runs_are_counted_exactly():
    draw = np.random.default_rng(1)
    shares = np.linspace(0, 1, 3000)
    sets = [np.flatnonzero(draw.random(3000) < shares).astype(np.uint64) for _ in range(200)]
    found = overlaps.closest_pairs(corpus_of(sets), 0)
    assert len(found) > 4000
    for first, second, similarity in found:
        assert similarity == len(np.intersect1d(sets[first], sets[second])) / min(len(sets[first]), len(sets[second]))


def test_a_corpus_too_large_to_hold_is_sampled_and_still_finds_the_copy(monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_RUNS", 20_000)
    sets = list(np.random.default_rng(1).integers(2**64, size=(40, 5000), dtype=np.uint64))
    sets[-1][:4000] = sets[0][:4000]
    corpus = corpus_of(sets)
    assert sum(len(each.runs) for each in corpus.prints) <= 20_000
    assert overlaps.closest_pairs(corpus, 0.6) == [(0, 39, pytest.approx(0.8, abs=0.07))]
