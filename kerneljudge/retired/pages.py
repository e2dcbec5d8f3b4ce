"""What the pages now ask of `contest`."""

from kerneljudge.contest.download import Download
from kerneljudge.judge.problem import Problem, problem_from_upload


def stored_problem(slug: str, download: Download) -> Problem:
    return problem_from_upload(slug, download.filename, download.content)
