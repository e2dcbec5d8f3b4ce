"""The mildest recipes under which no shortcut passes, of those that leave the reference well conditioned."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.hardening.recipes import Recipe, Spikes
from kerneljudge.judge.referee.hardening.sources import Source, free_sources
from kerneljudge.judge.referee.hardening.trial import Conditioning, HardenedTask, Trial, Weakness, gaps, try_out
from kerneljudge.judge.text import Text, say

# From the hardest.
USUAL = (Recipe(), Recipe(spikes=Spikes.NONE), Recipe(gain=1.0, spikes=Spikes.NONE))
# For a function with a domain, such as an arcsine or a logarithm.
RESTRICTED = (Recipe(gain=None, spikes=Spikes.NONE), Recipe(signed=False), Recipe(signed=False, spikes=Spikes.NONE))
# Each is tried while the case is at least that weak. Very large values overflow an exp that is right for all usual
# ones, so they are not worth it against a lower precision alone.
CHANGES: tuple[tuple[Weakness, dict[str, Any]], ...] = (
    # For a sum, whose mean hides the single terms.
    (Weakness.LOWER_PRECISION, {"centred": True}),
    # For a sum of what is never negative.
    (Weakness.SOMETIMES, {"spikes": Spikes.HIGH}),
    (Weakness.SOMETIMES, {"spikes": Spikes.HIGHEST}),
    # For an output that saturates, and for one that a bias dominates.
    (Weakness.PART_OF_THE_WORK, {"centred": True, "gain": 0.1}),
    (Weakness.PART_OF_THE_WORK, {"gain": 100.0}),
)
# Of so many sources, each may get a recipe of its own.
MOST_SEPARATE_SOURCES = 4

Recipes = Mapping[Source, Recipe]


@dataclass(frozen=True)
class _Candidate:
    task: HardenedTask
    weakness: Weakness


def hardened(plain: Task, *arguments: Any) -> tuple[Task, Text]:
    """`arguments` are those that made the task. Gives a note too, which says what the inputs are like."""
    search = _Search(plain, arguments)
    if not (best := search.best()):
        text = say(
            "The inputs were not hardened: get_inputs draws no floats with torch that could take other values while "
            "the reference stays finite and well conditioned."
        )
        return search.plain, text
    return best.task, _note(list(best.task.recipes.values()))


class _Search:
    def __init__(self, plain: Task, arguments: tuple[Any, ...]) -> None:
        self._arguments = arguments
        self.plain = plain
        self._units = free_sources(self.plain)
        # A mask's -inf, or the part of a buffer that is never written. Their number may vary.
        self._most_gaps = gaps(self.plain.quick_draw()) * 5 // 4 if self._units else 0
        self.plain.release()

    def best(self) -> _Candidate | None:
        if not self._units or not (first := self._first()):
            return None
        best = first
        for weakness, change in CHANGES:
            recipes = {at: replace(each, **change) if each.gain else each for at, each in first.task.recipes.items()}
            if best.weakness < weakness or recipes == first.task.recipes:
                continue
            if (other := self._try(recipes)) and other.weakness < best.weakness:
                best = other
        # Signs can hide what the problem's own inputs show, as where a ReLU then gives only zeros.
        is_weaker = best.weakness > Weakness.SOMETIMES and best.weakness > self._plain_trial.weakness
        return None if is_weaker else best

    def _first(self) -> _Candidate | None:
        for recipe in USUAL:
            if found := self._try(dict.fromkeys(self._units, recipe)):
                return found
        if len(self._units) > MOST_SEPARATE_SOURCES:
            return next(filter(None, (self._try(dict.fromkeys(self._units, each)) for each in RESTRICTED)), None)
        best: _Candidate | None = None
        choices = RESTRICTED if len(self._units) == 1 else (*USUAL, *RESTRICTED)
        for source in self._units:
            settled = best.task.recipes if best else {}
            tried = (self._try({**settled, source: each}) for each in choices)
            best = next(filter(None, tried), best)
        return best

    def _try(self, recipes: Recipes) -> _Candidate | None:
        try:
            task = HardenedTask(self._units, recipes, self._most_gaps, *self._arguments)
            trial = try_out(task)
        except Rejection:
            # The problem's code refuses such values, as a Cholesky factorization may.
            return None
        task.release()
        if not trial:
            return None
        is_good = trial.conditioning.is_as_good_as
        fits = is_good(Conditioning()) or is_good(self._plain_trial.conditioning)
        return _Candidate(task, trial.weakness) if fits else None

    @cached_property
    def _plain_trial(self) -> Trial:
        trial = try_out(self.plain)
        self.plain.release()
        assert trial
        return trial


def _note(recipes: list[Recipe]) -> Text:
    signed, spiked = any(each.signed for each in recipes), any(each.spikes is not Spikes.NONE for each in recipes)
    if signed and spiked:
        return say("The inputs were hardened: they have both signs, a new scale in each call, and rare large values.")
    if signed:
        return say("The inputs were hardened: they have both signs, and a new scale in each call.")
    return say("The inputs were hardened: they have a wider range, and a new scale in each call.")
