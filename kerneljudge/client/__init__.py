"""A typed client for a kerneljudge server, with plain and async calls. docs/evaluations.md shows its use."""

from kerneljudge.client.clients import AsyncClient, Client
from kerneljudge.client.errors import ClientError, Forbidden, NotFound, OverLimit, Refused, Unreachable
from kerneljudge.evaluation import Candidate, Evaluation, EvaluationBatch, EvaluationItem, ListedBatch, summary_of
from kerneljudge.judge.batch.summary import Summary
from kerneljudge.judge.options import Baseline, Dtype, OptionError
from kerneljudge.judge.result import Flag, Mode, Result, Verdict

__all__ = [
    "AsyncClient",
    "Baseline",
    "Candidate",
    "Client",
    "ClientError",
    "Dtype",
    "Evaluation",
    "EvaluationBatch",
    "EvaluationItem",
    "Flag",
    "Forbidden",
    "ListedBatch",
    "Mode",
    "NotFound",
    "OptionError",
    "OverLimit",
    "Refused",
    "Result",
    "Summary",
    "Unreachable",
    "Verdict",
    "summary_of",
]
