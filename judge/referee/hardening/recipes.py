"""What is drawn in place of a source's values."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from types import ModuleType
from typing import Any

import torch

from kerneljudge.judge.referee.checking.dispatch import OperatorMode
from kerneljudge.judge.referee.hardening.sources import Source, source_of

# So few that most rows have none, and are checked as strictly as without them.
MOST_SPIKES = 32
ELEMENTS_FOR_EACH_SPIKE = 64
# Each call has its own scale, so that a mean over many elements is no constant.
SCALES = 0.75, 1.0
# In standard deviations. With a mean of zero, a norm that never subtracts its mean would pass.
MEANS = 0.15, 0.35
_RANDOM = secrets.SystemRandom()


class Spikes(Enum):
    NONE = auto()
    # In the place of `torch.rand`, these stay under 20, so that exp(2x) is still finite.
    LOW = auto()
    # Each is a good part of a sum of all squares.
    HIGH = auto()
    # Each is a good part of a sum of all magnitudes.
    HIGHEST = auto()

    def height(self, elements: int) -> float:
        """In standard deviations."""
        return max(10.0, {Spikes.HIGH: math.sqrt(elements) / 4, Spikes.HIGHEST: elements / 32}.get(self, 0.0))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    signed: bool = True
    # The standard deviation, in multiples of the source's root mean square. None keeps the source's magnitudes.
    gain: float | None = 3.0
    spikes: Spikes = Spikes.LOW
    centred: bool = False

    def fill(self, values: torch.Tensor, unit: float, generator: torch.Generator) -> None:
        """`values` is flat, and holds what the source drew."""
        scale = _RANDOM.uniform(*SCALES)
        if self.gain is None:
            values.mul_(torch.empty_like(values).bernoulli_(0.6, generator=generator).mul_(2 * scale).sub_(scale))
            return
        deviation = scale * self.gain * unit
        values.normal_(0.0 if self.centred else _RANDOM.uniform(*MEANS) * deviation, deviation, generator=generator)
        if self.spikes is not Spikes.NONE:
            count = min(MOST_SPIKES, max(1, len(values) // ELEMENTS_FOR_EACH_SPIKE))
            height = deviation * self.spikes.height(len(values))
            heights = [_RANDOM.choice((-height, height)) * _RANDOM.uniform(0.5, 1) for _ in range(count)]
            places = torch.tensor(_RANDOM.sample(range(len(values)), count), device=values.device)
            values[places] = torch.tensor(heights, dtype=torch.float64, device=values.device).to(values.dtype)
        if not self.signed:
            values.abs_()


class Redrawing(OperatorMode):
    """Under it, each source that has a recipe draws by that."""

    def __init__(self, module: ModuleType, units: Mapping[Source, float], recipes: Mapping[Source, Recipe]) -> None:
        super().__init__()
        self._module = module
        self._units = units
        self._recipes = recipes

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if (source := source_of(self._module, func, result)) and source in self._recipes:
            # Not the global generator, which `get_inputs` may have given a fixed seed.
            generator = torch.Generator(result.device).manual_seed(secrets.randbits(63))
            self._recipes[source].fill(result.view(-1), self._units[source], generator)
        return result
