"""How a problem is posed in one job: the same for `kerneljudge judge`, the API and Python."""

import keyword
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Self

import msgspec

from kerneljudge.judge.text import say

MAX_SIZES = 32
MAX_NAME_LETTERS = 64
MAX_STRING_LETTERS = 64
MAX_LIST_LENGTH = 16
MAX_MAGNITUDE = 1 << 48

Scalar = bool | int | float | str
Size = Scalar | tuple[Scalar, ...]


class OptionError(ValueError):
    """Its message names the option, and says what it may be."""


class Dtype(StrEnum):
    FP16 = "fp16"
    BF16 = "bf16"


class Baseline(StrEnum):
    EAGER = "eager"
    COMPILE = "compile"


@dataclass(frozen=True, kw_only=True)
class Options:
    """`with_options` applies them. One that is left at its default leaves the problem as it is."""

    # Globals of the reference. Those that are worked out from them follow.
    sizes: Mapping[str, Size] = field(default_factory=dict)
    # Halve other sizes until the problem fits the device.
    shrink: bool = False
    # Of the models and the floating-point inputs.
    dtype: Dtype | None = None
    # What the speedup is against.
    baseline: Baseline = Baseline.EAGER
    own_kernel: bool = False
    # Inputs on which shortcuts fail.
    harden: bool = False
    backward: bool = False
    training: bool = False

    def __post_init__(self) -> None:
        for name in ("shrink", "own_kernel", "harden", "backward", "training"):
            if not isinstance(getattr(self, name), bool):
                raise OptionError(f"{name} must be true or false.")
        if not isinstance(self.sizes, Mapping) or len(self.sizes) > MAX_SIZES:
            raise OptionError(say("sizes must map at most $limit names to their values.", limit=MAX_SIZES))
        sizes = {_name(name): _size(name, value) for name, value in self.sizes.items()}
        object.__setattr__(self, "sizes", dict(sorted(sizes.items())))
        object.__setattr__(self, "dtype", None if self.dtype is None else _member("dtype", Dtype, self.dtype))
        object.__setattr__(self, "baseline", _member("baseline", Baseline, self.baseline))

    def __hash__(self) -> int:
        return hash(tuple(self.sizes))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """As in JSON, where null stands for the default."""
        names = [each.name for each in fields(cls)]
        if unknown := [name for name in data if name not in names]:
            raise OptionError(f"There is no option {unknown[0]!r:.80}. The options are {', '.join(names)}.")
        return cls(**{name: value for name, value in data.items() if value is not None})

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])


def _member(option: str, kind: type[StrEnum], value: object) -> StrEnum:
    if value not in tuple(kind):
        raise OptionError(f"{option} must be {' or '.join(kind)}, not {value!r:.80}.")
    return kind(str(value))


def _name(name: object) -> str:
    if not isinstance(name, str) or len(name) > MAX_NAME_LETTERS or not name.isidentifier() or keyword.iskeyword(name):
        raise OptionError(
            say(
                "The size $name is not a Python name of at most $limit characters.",
                name=f"{name!r:.80}",
                limit=MAX_NAME_LETTERS,
            )
        )
    return name


def _size(name: str, value: Any) -> Size:
    is_list = isinstance(value, list | tuple)
    values = tuple(value[: MAX_LIST_LENGTH + 1]) if is_list else (value,)
    if len(values) > MAX_LIST_LENGTH or not all(map(_is_scalar, values)):
        raise OptionError(
            say(
                "The size $name must be a number from -2**48 to 2**48, true or false, a text of at most "
                "$letters characters, or a list of at most $items of those.",
                name=name,
                letters=MAX_STRING_LETTERS,
                items=MAX_LIST_LENGTH,
            )
        )
    return values if is_list else values[0]


def _is_scalar(value: Any) -> bool:
    # Not a subclass, since the value's repr goes into the reference's source.
    if type(value) is str:
        return len(value) <= MAX_STRING_LETTERS and value.isprintable()
    return type(value) in (bool, int, float) and abs(value) <= MAX_MAGNITUDE and math.isfinite(value)
