"""What comes with a proposed problem: the files that its contest requires, and a solution in its own folder."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath, PureWindowsPath

from kerneljudge.contest import inputs
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem import Problem, ProblemError
from kerneljudge.judge.problem.uploads import with_attachments
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import say

MAX_ATTACHMENTS = 20


def by_name(files: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    inputs.within(len(files), say("The number of attachments"), 0, MAX_ATTACHMENTS)
    named: dict[str, bytes] = {}
    for filename, content in files:
        if named.setdefault(name := PureWindowsPath(filename).name, content) != content:
            raise Invalid(say("$name is there twice.", name=name))
    return named


def lacking(definition: Problem, contest: Contest | None) -> list[str]:
    """A file counts wherever it lies in the problem, unless it is blank."""
    present = [name for name, content in definition.files.items() if content.strip()]
    return [pattern for pattern in (contest.required_files if contest else ()) if not _matching(pattern, present)]


def require(definition: Problem, contest: Contest | None) -> None:
    if contest and (missing := lacking(definition, contest)):
        raise Invalid(
            say(
                "$contest requires files that are missing or empty: $names. Put them in the problem's folder, or "
                "attach them.",
                contest=contest.title,
                names=", ".join(missing),
            )
        )


def completed_from(earlier: Problem, revised: Problem, contest: Contest | None) -> Problem:
    """A revision need not bring the required files again."""
    names = [name for pattern in lacking(revised, contest) for name in _matching(pattern, earlier.files)]
    try:
        return with_attachments(revised, {PurePosixPath(name).name: earlier.files[name] for name in names})
    except ProblemError as error:
        raise Invalid(error.text) from error


def own_solution(definition: Problem, kind: DeviceKind) -> tuple[str, bytes] | None:
    """The first accepted one among its known solutions, and if it can be, one for this kind of device."""
    known = [each for each in definition.solutions if each.expected is Verdict.ACCEPTED]
    chosen = min(known, key=lambda each: kind not in each.devices, default=None)
    return (PurePosixPath(chosen.path).name, definition.files[chosen.path]) if chosen else None


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatchcase(inputs.folded(PurePosixPath(name).name), inputs.folded(pattern))]
