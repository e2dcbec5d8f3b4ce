"""The list of problems, and each problem's workspace and leaderboard."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import APIRouter, Response, UploadFile

from kerneljudge.contest import boards
from kerneljudge.contest.contests import messages
from kerneljudge.contest.contests import views as contests
from kerneljudge.contest.problems import browsing
from kerneljudge.contest.problems.browsing import ProblemView
from kerneljudge.contest.ranking import leaderboards
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.submissions import views as submissions
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.contest.tables.queue import EMULATED, is_cpu_board
from kerneljudge.judge.result import Mode
from kerneljudge.web import charts
from kerneljudge.web.forms import Field, Lines, chosen_file
from kerneljudge.web.listings import text_of
from kerneljudge.web.rendering import in_every_language, url
from kerneljudge.web.repeats import fingerprint_of
from kerneljudge.web.routes.contests import LATEST, own_terms
from kerneljudge.web.visit import Paged, Visit, Visiting

# The kind of starter code that was chosen last.
STARTER = "kj_starter"
# Code belongs to the first starter whose pattern matches its file name, a line break and its text.
SIGNS = {
    "solution.cu": r"^[^\n]*\.cu\n(?!.*include *.(cutlass|cute)/)",
    "cutlass_kernel.cu": r"^[^\n]*\.cu\n",
    "solution.cpp": r"^[^\n]*\.cpp\n",
    "inline_cuda.py": r"^[^\n]*\.py\n.*(__global__|cuda_sources)",
    "inline_cpp.py": r"^[^\n]*\.py\n.*cpp_extension",
    "triton_kernel.py": r"^[^\n]*\.py\n.*(import|from) triton",
    "cute_dsl_kernel.py": r"^[^\n]*\.py\n.*(import|from) cutlass",
    "helion_kernel.py": r"^[^\n]*\.py\n.*(import|from) helion",
    "tilelang_kernel.py": r"^[^\n]*\.py\n.*(import|from) tilelang",
    "pytorch.py": r"^[^\n]*\.py\n",
}

router = APIRouter(prefix="/problems")


@dataclass(frozen=True)
class Draft:
    filename: str
    source: str

    def starter_among(self, names: Iterable[str]) -> str | None:
        text = f"{self.filename}\n{self.source}"
        return next((name for name in names if name in SIGNS and re.match(SIGNS[name], text, re.I | re.S)), None)


@router.get("")
def list_problems(visit: Visiting, paging: Paged, search: str = "", tag: str = "") -> Response:
    names = in_every_language("parts/labels.html", "tags")
    return visit.page(
        "problems/list.html",
        problems=browsing.list_problems(
            visit.site, visit.viewer, search=search, tag=tag, paging=paging, tag_names=names
        ),
        tags=browsing.list_tags(visit.site, visit.viewer),
        search=search,
        tag=tag,
    )


@router.get("/{slug}")
def workspace(visit: Visiting, slug: str, starter: str = "", resume: int | None = None) -> Response:
    """`resume` names a submission to go on from."""
    problem = browsing.get_problem(visit.site, visit.viewer, slug)
    every = browsing.starter_code(visit.site, visit.viewer, slug)
    absent = boards.absent_languages(visit.site, problem.boards)
    usable = {
        name: code for name, code in every.items() if not any(each.is_used_in([code.encode()]) for each in absent)
    }
    starters = {name: code for name, code in usable.items() if _boards_for(name, problem)} or every
    resumed = _draft_from(visit, resume) if resume else None
    wishes = (starter, resumed.starter_among(starters) if resumed else None, visit.request.cookies.get(STARTER))
    rankable = (name for name in starters if _boards_for(name, problem) != [EMULATED])
    name = next(wish for wish in (*wishes, *rankable, *starters) if wish in starters)
    latest = problem.contest and messages.list_announcements(visit.site, problem.contest, LATEST, visit.viewer)
    contest = contests.get_contest(visit.site, visit.viewer, problem.contest) if problem.contest else None
    response = visit.page(
        "problems/workspace.html",
        problem=problem,
        contest=contest,
        terms=own_terms(visit, contest, problem.slug),
        announcements=latest,
        starters=starters,
        starter=name,
        board=next(iter(_boards_for(name, problem)), None),
        resumed=resumed,
        signs=SIGNS,
    )
    if starter or resumed:
        visit.remember(response, STARTER, name)
    return response


@router.get("/{slug}/zip")
def download_for_practice(visit: Visiting, slug: str) -> Response:
    return visit.attachment(browsing.download_for_practice(visit.site, visit.viewer, slug))


@router.post("/{slug}/submissions")
def submit(
    visit: Visiting,
    slug: str,
    file: UploadFile | None = None,
    filename: Field[str] = "",
    source: Field[Lines] = "",
    board: Field[str | None] = None,
    mode: Field[Mode] = Mode.RANKED,
    into: Field[str] = "",
    key: Field[str] = "",
) -> Response:
    """A script names in `into` the part of the page that is to show the outcome.

    `key` does what `form_id` does elsewhere, but within the submission's own transaction.
    """
    repeat = fingerprint_of(visit).hex() if key else None
    sent = chosen_file(file) or Upload(filename=filename, content=source.encode())
    submission = intake.submit(
        visit.site, visit.viewer, slug, sent.filename, sent.content, board=board, mode=mode, idempotency_key=repeat
    )
    return visit.redirect(url("/submissions", submission.id, *(["outcome"] if into else [])))


@router.get("/{slug}/leaderboard")
def leaderboard(
    visit: Visiting,
    slug: str,
    paging: Paged,
    board: str = "",
    contest: str = "",
    sort: leaderboards.Order = leaderboards.Order.SPEEDUP,
) -> Response:
    site, viewer = visit.site, visit.viewer
    shown = leaderboards.get_leaderboard(site, viewer, slug, board=board, contest=contest, sort=sort, paging=paging)
    records = leaderboards.list_records(site, viewer, slug, board=shown.board, contest=contest)
    return visit.page(
        "problems/leaderboard.html",
        problem=browsing.get_problem(site, viewer, slug),
        leaderboard=shown,
        records=records,
        progression=charts.progression(records, visit.zone) if records else None,
    )


@router.get("/{slug}/submissions")
def list_submissions(visit: Visiting, slug: str, paging: Paged, everyone: bool = False) -> Response:
    chosen = submissions.Filter(problem=slug, own=visit.viewer.signed_in and not everyone)
    return visit.page(
        "problems/submissions.html",
        problem=browsing.get_problem(visit.site, visit.viewer, slug),
        submissions=submissions.list_submissions(visit.site, visit.viewer, chosen, paging),
        own=chosen.own,
    )


def _boards_for(starter: str, problem: ProblemView) -> list[str]:
    """PyTorch runs on every board, C++ is for `cpu`, and the rest is for GPUs and the emulator."""
    return [board for board in problem.boards if starter == "pytorch.py" or ("cpp" in starter) == is_cpu_board(board)]


def _draft_from(visit: Visit, submission_id: int) -> Draft | None:
    files = submissions.source_files(visit.site, visit.viewer, submission_id)
    return next((Draft(name, text_of(content)) for name, content in files.items() if len(files) == 1), None)
