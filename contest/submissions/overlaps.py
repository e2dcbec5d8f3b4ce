"""Which of many submissions share their fingerprints, in bounded time and memory. No database here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kerneljudge.contest.submissions.fingerprints import Hashes, Prints

# Fewer than this, about three lines, prove nothing, unless they are all that both have.
LEAST_SHARED_RUNS = 30
MAX_PAIRS = 5000
MAX_RUNS = 4_000_000

# Listing the pairs that hold a run is quadratic in its holders. Past this many, a matrix product counts them sooner.
_MANY_HOLDERS = 64
_RUNS_IN_A_PRODUCT = 2048


class Corpus:
    """The submissions' own code. Past `MAX_RUNS` it is sampled by hash, so that all keep the same runs."""

    def __init__(self, given: Sequence[Prints]) -> None:
        self._given_runs = np.sort(np.concatenate([np.empty(0, np.uint64), *(each.runs for each in given)]))
        self._given_verbatim = {each.verbatim for each in given}
        self.prints: list[Prints] = []
        # One run in this many is kept.
        self.sampling = 1
        self._runs = 0

    def own_part(self, prints: Prints) -> Prints:
        first, past = (np.searchsorted(self._given_runs, prints.runs, side) for side in ("left", "right"))
        return Prints(prints.runs[first == past], None if prints.verbatim in self._given_verbatim else prints.verbatim)

    def add(self, prints: Prints) -> None:
        self.prints.append(self._sample(self.own_part(prints)))
        self._runs += len(self.prints[-1].runs)
        while self._runs > MAX_RUNS:
            self.sampling *= 2
            self.prints = [self._sample(each) for each in self.prints]
            self._runs = sum(len(each.runs) for each in self.prints)

    def _sample(self, prints: Prints) -> Prints:
        return replace(prints, runs=prints.runs[prints.runs <= np.uint64(2**64 // self.sampling - 1)])


def closest_pairs(corpus: Corpus, threshold: float) -> list[tuple[int, int, float]]:
    """The earlier index, the later, and the share of the shorter one's runs that the other has too."""
    prints = corpus.prints
    if not prints:
        return []
    counts = _shared_counts([each.runs for each in prints])
    sizes = np.array([len(each.runs) for each in prints])
    # Where hundreds hand in the same file, a few pairs for each say as much as all of them.
    most = max(3, MAX_PAIRS // len(prints))
    found = []
    for index, own in enumerate(prints):
        shared, others = counts[index, :index].astype(int), sizes[:index]
        copies = np.array([own.is_copy_of(other) for other in prints[:index]], bool)
        similarity = np.where(copies, 1, shared / np.minimum(others, sizes[index]).clip(1))
        enough = copies | (shared >= np.maximum(others, sizes[index]).clip(1, LEAST_SHARED_RUNS))
        alike = np.flatnonzero(enough & (similarity >= threshold))
        kept = alike[np.argsort(-similarity[alike], kind="stable")[:most]]
        found += [(int(other), index, float(similarity[other])) for other in kept]
    return found


def _shared_counts(runs: Sequence[Hashes]) -> NDArray[np.float32]:
    """At `[later, earlier]`, how many runs the two share."""
    every = np.concatenate(runs)
    order = np.argsort(every, kind="stable")
    # The holders of each run, run after run, the earliest holder first.
    holders = np.repeat(np.arange(len(runs)), [len(each) for each in runs])[order]
    _, starts, lengths = np.unique(every[order], return_index=True, return_counts=True)
    counts = np.zeros((len(runs), len(runs)), np.float32)
    for length in range(2, _MANY_HOLDERS + 1):
        table = holders[starts[lengths == length][:, None] + np.arange(length)]
        for column in range(1, length):
            pairs = table[:, column, None] * len(runs) + table[:, :column]
            np.add.at(counts.ravel(), pairs.ravel(), np.float32(1))
    common = np.flatnonzero(lengths > _MANY_HOLDERS)
    for first in range(0, len(common), _RUNS_IN_A_PRODUCT):
        chosen = common[first : first + _RUNS_IN_A_PRODUCT]
        holds = np.zeros((len(chosen), len(runs)), np.float32)
        for row, run in enumerate(chosen):
            holds[row, holders[starts[run] : starts[run] + lengths[run]]] = 1
        counts += holds.T @ holds
    return counts
