"""What a path says about the problem that it is, or is an answer to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_LEVEL = re.compile(r"\b(?:level|lvl|l) (\d+)\b")
_NUMBERED = re.compile(r"\b(?:problem|prob|task|p) (?:id )?(\d+)\b")
_SAMPLE = re.compile(
    r"\b(?:attempt|candidate|completion|gen|generation|iter|iteration|response|rollout|round|run|s|sample|seed|step|"
    r"trial|try|turn|v|version) (?:id )?\d+\b"
)
# What people add to a problem's name to say which side a file is.
_ROLE = re.compile(
    "baseline|best|code|cpp|cuda|cudacode|gen|generated|kernel|model|new|opt|optimized|output|problem|pytorch|ref|"
    "reference|solution|submission|torch|torchcode|triton"
)


@dataclass(frozen=True)
class Name:
    """Of one file or folder: `level_1_problem_19_sample_0_kernel`, `19_ReLU_new` or `groupnorm_cuda`."""

    level: int | None
    number: int | None
    # Whether a word such as "problem" says what the number is.
    labelled: bool
    words: tuple[str, ...]

    @classmethod
    def of(cls, stem: str) -> Self:
        text = _spaced(stem)
        level = _LEVEL.search(text)
        # Not the L1 of L1Norm.
        if level and level[0].startswith("l ") and not _NUMBERED.search(text):
            level = None
        text = _SAMPLE.sub("", text.replace(level[0], "", 1) if level else text).strip()
        labelled = _NUMBERED.search(text)
        number = labelled or re.match(r"(\d+)\b", text)
        words = (text.replace(number[0], "", 1) if number else text).split()
        return cls(
            level=int(level[1]) if level else None,
            number=int(number[1]) if number else None,
            labelled=bool(labelled),
            words=tuple(word for word in words if not _ROLE.fullmatch(word)),
        )

    def likeness(self, problem: "Name") -> tuple[int, int]:
        """How well this names a problem. (0, 0) is not at all."""
        if None not in (self.number, problem.number) and self.number != problem.number:
            return (0, 0)
        same_number = self.number is not None and self.number == problem.number
        size = len(problem.words)
        if size and any(self.words[start : start + size] == problem.words for start in range(len(self.words))):
            return (1 + same_number, size)
        # 19_Sigmoid is no answer to 19_ReLU: it belongs to another level.
        agrees = self.labelled or not size or all(word.isdigit() or word in problem.words for word in self.words)
        return (2, 0) if same_number and agrees else (0, 0)


def without_sample(stem: str) -> str:
    """The same for `19_ReLU_sample_0` and `19_ReLU_sample_1`."""
    return " ".join(_SAMPLE.sub("", _spaced(stem)).split())


def _spaced(stem: str) -> str:
    return " ".join(re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", stem).casefold()))


def level_of(names: Sequence[Name]) -> int | None:
    return next((name.level for name in names if name.level is not None), None)
