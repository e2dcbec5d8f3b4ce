"""What was sent as one evaluation, checked before a transaction begins."""

import json
import threading
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from cachetools import LRUCache, cached

from kerneljudge.contest import inputs
from kerneljudge.contest.budget import LimitedProcess, OverBudget
from kerneljudge.contest.errors import Invalid, Refusal, TooLarge
from kerneljudge.contest.evaluations import posing
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.submissions.intake import Order
from kerneljudge.contest.tables.blobs import digest_of
from kerneljudge.evaluation import Candidate
from kerneljudge.judge.options import OptionError, Options
from kerneljudge.judge.problem import ProblemError
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import Text, say

# A loop sends many kernels for each reference, and only the first pays for reading it.
REMEMBERED_REFERENCES = 20_000

_process = LimitedProcess(seconds=5)


@dataclass(frozen=True, kw_only=True)
class Item:
    """It has either an order or a refusal."""

    digest: str
    problem: str
    name: str = ""
    mode: Mode = Mode.BENCHMARK
    # The candidate, as it is stored.
    content: bytes = b""
    order: Order | None = None
    refusal: Refusal | None = None
    # What a refusal counts as in its batch's summary, as in a batch of `kerneljudge judge`.
    verdict: Verdict = Verdict.PROBLEM_ERROR

    def refused(self, refusal: Refusal, verdict: Verdict = Verdict.PROBLEM_ERROR) -> "Item":
        return replace(self, content=b"", order=None, refusal=refusal, verdict=verdict)


def read_item(settings: Settings, sent: Any) -> Item:
    """Raises only `Busy`, which is no fault of this item."""
    try:
        candidate, content = _candidate(sent)
    except Invalid as refusal:
        return _unreadable(sent).refused(refusal)
    problem = _problem_key(candidate.reference, candidate.options)
    item = Item(digest=digest_of(content), problem=problem, name=candidate.name, mode=candidate.mode, content=content)
    if fault := _fault_in_problem(problem, candidate):
        return item.refused(Invalid(fault))
    try:
        if candidate.filename.lower().endswith(".zip"):
            raise Invalid(say("The source of an evaluation is one file of text, so it cannot be a zip."))
        file = posing.file_of(candidate)
        return replace(item, order=Order.read(settings, "", candidate.filename, file, candidate.board, candidate.mode))
    except (Invalid, TooLarge) as refusal:
        return item.refused(refusal, Verdict.COMPILE_ERROR)


def _candidate(sent: Any) -> tuple[Candidate, bytes]:
    if not isinstance(sent, dict):
        raise Invalid(say("An evaluation is a JSON object with reference and source. Send it as application/json."))
    try:
        candidate = Candidate.from_dict(sent)
        candidate = replace(candidate, name=inputs.line(candidate.name, say("The name"), required=False))
        return candidate, msgspec.json.encode(candidate)
    except OptionError as error:
        raise Invalid(say("This evaluation is not valid: $reason", reason=error)) from None
    except UnicodeEncodeError:
        raise Invalid(say("This evaluation has half of a surrogate pair in it, which is not text.")) from None


def _unreadable(sent: Any) -> Item:
    """It keeps its name and its problem where it can, so that it counts as a failed try at that problem."""
    fields = sent if isinstance(sent, dict) else {}
    name, reference = (value if isinstance(value := fields.get(key), str) else "" for key in ("name", "reference"))
    try:
        options = Options.from_dict({key: fields.get(key) for key in Options.__dataclass_fields__})
    except OptionError:
        options = Options()
    return Item(
        digest=digest_of(json.dumps(sent, default=repr).encode()),
        problem=_problem_key(reference, options),
        name="".join(filter(str.isprintable, name[: inputs.LINE_LETTERS])),
    )


def _problem_key(reference: str, options: Options) -> str:
    text = reference.removeprefix("\ufeff").replace("\r\n", "\n")
    return digest_of(msgspec.json.encode(options) + text.encode(errors="replace"))[:16]


@cached(LRUCache(REMEMBERED_REFERENCES), key=lambda problem, _candidate: problem, lock=threading.Lock())
def _fault_in_problem(_problem: str, candidate: Candidate) -> Text | None:
    try:
        _process.call(posing.try_problem, candidate.reference, candidate.options)
    except ProblemError as error:
        return error.text
    except OverBudget:
        limits = {"seconds": _process.seconds, "size": _process.memory_bytes >> 20}
        return say("This problem takes too much to read: the limit is $seconds s and $size MiB.", **limits)
    return None
