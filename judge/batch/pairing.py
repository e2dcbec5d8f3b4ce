"""Finds problems and submissions under folders, and pairs them by name. None of their code is run."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from kerneljudge.judge.batch.names import Name, level_of, without_sample
from kerneljudge.judge.conventions import defines_entry, main_file
from kerneljudge.judge.files import FileError, is_clutter, natural_order, read_file, suffix
from kerneljudge.judge.problem.model import MANIFEST, ProblemError
from kerneljudge.judge.submission import LIMITS, SUFFIXES, SubmissionError
from kerneljudge.judge.text import Text, say

MOST_FILES = 20_000

_PROBLEM_NAMES = (rb"\bclass[ \t]+Model\b", rb"\bget_inputs\b")


@dataclass(frozen=True)
class Pair:
    problem: Path
    submission: Path
    # For a file that is its own problem: what it has in common with the other samples of that problem.
    sample_of: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Unpaired:
    submission: Path
    reason: Text


@dataclass(frozen=True)
class Pairing:
    pairs: tuple[Pair, ...]
    unpaired: tuple[Unpaired, ...]
    # Problems for which there is no submission.
    unanswered: tuple[Path, ...]


@dataclass(frozen=True)
class _Entry:
    path: Path
    root: Path

    @cached_property
    def source(self) -> bytes:
        try:
            return read_file(self.path, LIMITS) if self.path.is_file() and suffix(self.path.name) != ".zip" else b""
        except FileError:
            return b""

    @property
    def is_problem(self) -> bool:
        is_python = suffix(self.path.name) == ".py"
        return self.path.is_dir() or (is_python and all(re.search(name, self.source) for name in _PROBLEM_NAMES))

    @property
    def is_submission(self) -> bool:
        return self.path.is_file() and (suffix(self.path.name) == ".zip" or defines_entry(self.path.name, self.source))

    @cached_property
    def names(self) -> list[Name]:
        """Its own, then those of the folders above it."""
        own = self.path.name if self.path.is_dir() else self.path.stem
        folders = self.path.parent.relative_to(self.root).parts
        return [Name.of(part) for part in (own, *reversed(folders), self.root.resolve().name)]

    @cached_property
    def level(self) -> int | None:
        return level_of(self.names)

    @cached_property
    def title(self) -> Name:
        """A problem in `19_ReLU/reference.py` goes by its folder's name."""
        return next((name for name in self.names if name.words or name.number is not None), self.names[0])

    @property
    def sample_of(self) -> tuple[str, ...]:
        """Empty if its path has only a sample's number, since such files may be of any problems."""
        parts = (*self.path.parent.relative_to(self.root).parts, self.path.stem)
        is_named = any(name.words or name.number is not None for name in self.names[:-1])
        return tuple(filter(None, map(without_sample, parts))) if is_named else ()


def holds_problems(folder: Path) -> bool:
    """Whether it is a folder of problems, and not one problem's folder."""
    if not folder.is_dir() or (folder / MANIFEST).exists() or (folder / "reference.py").exists():
        return False
    entries = (entry for entry in _entries(folder) if not entry.path.is_relative_to(folder / "solutions"))
    found = list(islice((entry.path for entry in entries if entry.is_problem), 2))
    return len(found) > 1 or any(path.is_dir() or path.parent != folder for path in found)


def holds_samples(folder: Path) -> bool:
    """Whether it holds several answers, and is not one submission with its helpers."""
    answers = [entry for entry in _sources(folder) if entry.is_submission] if folder.is_dir() else []
    try:
        main_file({str(entry.path.relative_to(folder)): entry.source for entry in answers})
    except SubmissionError:
        return len(answers) > 1
    return False


def samples_of(problem: Path, folder: Path) -> Pairing:
    """Each source file in the folder is one sample. In the folders below it, only those that define an entry are."""
    samples = (
        entry.path
        for entry in _sources(folder)
        if entry.is_submission or (entry.path.parent == folder and not entry.is_problem)
    )
    return Pairing(tuple(Pair(problem, path) for path in samples if path.resolve() != problem.resolve()), (), ())


def find_pairs(problems: Path, submissions: Path | None = None) -> Pairing:
    """With one folder, a submission goes with a problem beside it, or with itself if it is both."""
    one_folder = submissions is None or submissions.resolve() == problems.resolve()
    entries = list(_entries(problems))
    known = [entry for entry in entries if entry.is_problem and not (one_folder and entry.is_submission)]
    if submissions is None or one_folder:
        answers = [entry for entry in entries if entry.is_submission]
    elif submissions.is_file():
        answers = [_Entry(submissions, submissions.parent)]
    else:
        paths = {entry.path.resolve() for entry in known}
        answers = [each for each in _entries(submissions) if each.path.is_file() and each.path.resolve() not in paths]
    pairs, unpaired = [], []
    folders, matched = {entry.path.parent for entry in known}, dict[Hashable, list[_Entry]]()
    for answer in answers:
        # The many samples of a problem differ in nothing that counts here.
        alike = (*answer.names, answer.path.parent in folders and answer.path.parent)
        if (matches := matched.get(alike)) is None:
            matches = matched[alike] = _best_matches(answer, known)
        if one_folder and not matches:
            beside = [entry for entry in known if entry.path.parent == answer.path.parent]
            matches = [answer] if answer.is_problem else beside if len(beside) == 1 else []
        if not answer.is_submission and (not matches or answer.is_problem):
            # A helper, or a copy of the problem. A model's failed answer lacks the entry too, but has a problem's name.
            continue
        if len(matches) == 1:
            pairs.append(Pair(matches[0].path, answer.path, answer.sample_of if matches[0] is answer else ()))
        else:
            unpaired.append(Unpaired(answer.path, _why_unpaired(matches)))
    answered = {pair.problem for pair in pairs}
    return Pairing(tuple(pairs), tuple(unpaired), tuple(entry.path for entry in known if entry.path not in answered))


def _best_matches(answer: _Entry, problems: Sequence[_Entry]) -> list[_Entry]:
    """A folder that names a problem outweighs a file in it that is only numbered, as in `19_ReLU/2.py`."""
    scores = {}
    for problem in problems:
        if None in (answer.level, problem.level) or answer.level == problem.level:
            likeness = [
                (*name.likeness(problem.title), height if not name.words else -height)
                for height, name in enumerate(answer.names[:-1])
            ]
            if (best := max(likeness))[0]:
                scores[problem] = (*best, problem.path.parent == answer.path.parent)
    top = max(scores.values(), default=None)
    return [problem for problem, score in scores.items() if score == top]


def _why_unpaired(matches: Sequence[_Entry]) -> Text:
    if not matches:
        return say("No problem has its name or number. Name it after its problem, as in 19_ReLU_new.py.")
    return say(
        "It fits several problems: $names. Put the level or the problem's whole name into its path.",
        names=", ".join(str(match.path.relative_to(match.root)) for match in matches[:4]),
    )


def _sources(root: Path) -> Iterator[_Entry]:
    return (entry for entry in _entries(root) if entry.path.is_file() and suffix(entry.path.name) != ".zip")


def _entries(root: Path) -> Iterator[_Entry]:
    """Source files, and folders with a manifest, whose own solutions are not looked at."""
    seen = 0
    for folder, folders, files in os.walk(root):
        seen += len(folders) + len(files)
        if seen > MOST_FILES:
            raise ProblemError(say("$folder holds more than $limit files.", folder=root, limit=MOST_FILES))
        if MANIFEST in files and Path(folder) != root:
            folders.clear()
            yield _Entry(Path(folder), root)
            continue
        folders[:] = sorted((name for name in folders if not is_clutter(name)), key=natural_order)
        for name in sorted(files, key=natural_order):
            if suffix(name) in SUFFIXES and not is_clutter(name):
                yield _Entry(Path(folder, name), root)
