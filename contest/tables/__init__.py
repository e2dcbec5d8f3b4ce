"""The tables, one module for each subject. Importing the package declares them all."""

from kerneljudge.contest.tables import (
    accounts,
    audit,
    blobs,
    contests,
    contributions,
    courses,
    evaluations,
    problems,
    queue,
    rankings,
    servers,
    submissions,
)

__all__ = [
    "accounts",
    "audit",
    "blobs",
    "contests",
    "contributions",
    "courses",
    "evaluations",
    "problems",
    "queue",
    "rankings",
    "servers",
    "submissions",
]
