"""Judging a folder of pairs: which submission belongs to which problem, and what the verdicts add up to."""

from kerneljudge.judge.batch.judging import Judged, judge_pair, summarize
from kerneljudge.judge.batch.pairing import (
    Pair,
    Pairing,
    Unpaired,
    find_pairs,
    holds_problems,
    holds_samples,
    samples_of,
)
from kerneljudge.judge.batch.summary import Sample, Summary, summarize_samples

__all__ = [
    "Judged",
    "Pair",
    "Pairing",
    "Sample",
    "Summary",
    "Unpaired",
    "find_pairs",
    "holds_problems",
    "holds_samples",
    "judge_pair",
    "samples_of",
    "summarize",
    "summarize_samples",
]
