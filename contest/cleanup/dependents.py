"""What is stated before something is renamed or deleted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from kerneljudge.contest.cleanup.cascade import Cascade
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.contests import Announcement, Clarification, Registration
from kerneljudge.contest.tables.contributions import Contribution
from kerneljudge.contest.tables.evaluations import StoredEvaluation
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.text import Text, say

MOST_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Dependents:
    # The name or the slug, as it is stored.
    name: str
    # How many of each kind would be deleted with it.
    counts: dict[str, int]
    if_deleted: list[Text]
    if_renamed: list[Text]

    def require(self, confirmed: bool) -> None:
        if not confirmed:
            stated = reduce(lambda first, second: say("$first $second", first=first, second=second), self.if_deleted)
            raise Conflict(say("To delete $name, send confirm=true. $reason", name=self.name, reason=stated))


def dependents(
    name: str, cascade: Cascade, if_deleted: Iterable[Text | None], if_renamed: Iterable[Text]
) -> Dependents:
    counts, sentences = {}, []
    for word, kind in COUNTED.items():
        if count := cascade.count(kind):
            counts[word] = count
            sentences.append(_deleted(count)[word])
    sentences += [*filter(None, if_deleted), say("This cannot be undone. The audit log and backups are not changed.")]
    return Dependents(name=name, counts=counts, if_deleted=sentences, if_renamed=list(if_renamed))


def listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:MOST_NAMED] + [f"… (+{len(ordered) - MOST_NAMED})"] * (len(ordered) > MOST_NAMED))


COUNTED: dict[str, type[Base]] = {
    "submissions": Submission,
    "versions": ProblemVersion,
    "contributions": Contribution,
    "evaluations": StoredEvaluation,
    "registrations": Registration,
    "questions": Clarification,
    "announcements": Announcement,
}


def _deleted(count: int) -> dict[str, Text]:
    return {
        "submissions": say("Submissions that are deleted, with their sources and results: $count.", count=count),
        "versions": say("Problem versions that are deleted: $count.", count=count),
        "contributions": say("Proposals that are deleted, with their reviews: $count.", count=count),
        "evaluations": say("Evaluations that are deleted: $count.", count=count),
        "registrations": say("Registrations that are deleted, with their grades and extensions: $count.", count=count),
        "questions": say("Questions that are deleted: $count.", count=count),
        "announcements": say("Announcements that are deleted: $count.", count=count),
    }
