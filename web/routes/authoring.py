"""Adding problems, and their versions."""

from fastapi import APIRouter, Response

from kerneljudge.contest import boards
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.problems import browsing, versions
from kerneljudge.contest.submissions import quotas
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.problem_form import Authored, ProblemForm
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import Paged, Visit, Visiting

router = APIRouter(prefix="/manage")


@router.get("")
def list_problems(visit: Visiting, paging: Paged, search: str = "") -> Response:
    visit.viewer.require_organizer()
    problems = browsing.list_problems(visit.site, visit.viewer, search=search, paging=paging)
    return visit.page("manage/problems.html", problems=problems, search=search)


@router.get("/new-problem")
def new_problem(visit: Visiting, slug: str = "", base: int | None = None) -> Response:
    """With a slug and the number of one of its versions, the form starts from that version."""
    visit.viewer.require_organizer()
    if base and visit.refused and visit.refused.changed:
        base = versions.list_versions(visit.site, visit.viewer, slug, Paging(per_page=1)).items[0].number
    return visit.page(
        "manage/problem_form.html",
        form=ProblemForm.showing(_version(visit, slug, base)),
        slug=slug,
        base=base,
        revision=browsing.get_problem(visit.site, visit.viewer, slug).revision if base else None,
        boards=boards.list_timed_boards(visit.site),
    )


@router.post("/new-problem")
def add_problem(
    visit: Visiting,
    form: Authored,
    slug: Field[str] = "",
    base: Field[int | None] = None,
    board: Field[str | None] = None,
    publish: Field[bool] = False,
    preview: Field[bool] = False,
    use: Field[bool] = False,
    revision: Field[str] = "",
) -> Response:
    upload = form.upload(_version(visit, slug, base))
    if preview:
        return show_preview(visit, slug, upload)
    version = versions.upload(
        visit.site,
        visit.viewer,
        slug,
        upload.filename,
        upload.content,
        board=board,
        only_new=not base,
        # An edit never publishes, and never empties a leaderboard by itself.
        publish=publish and not base,
        use=use or publish,
        revision=revision,
    )
    return visit.redirect(url("/manage/problems", version.slug))


def show_preview(visit: Visit, slug: str, upload: Upload) -> Response:
    quotas.admit_preview(visit.site, visit.viewer)
    problem = browsing.preview(visit.viewer, slug or "preview", upload.filename, upload.content)
    return visit.page("problems/preview.html", problem=problem)


@router.get("/problems/{slug}")
def list_versions(visit: Visiting, slug: str, paging: Paged) -> Response:
    found = versions.list_versions(visit.site, visit.viewer, slug, paging)
    return visit.page(
        "manage/versions.html", versions=found, problem=browsing.get_problem(visit.site, visit.viewer, slug)
    )


@router.post("/problems/{slug}/publish")
def set_published(visit: Visiting, slug: str, published: Field[bool]) -> Response:
    versions.set_published(visit.site, visit.viewer, slug, published, at_once=True)
    return visit.back(say("Saved."))


@router.get("/problems/{slug}/versions/{number}")
def download_version(visit: Visiting, slug: str, number: int) -> Response:
    return visit.attachment(versions.download_version(visit.site, visit.viewer, slug, number))


@router.post("/problems/{slug}/versions/{number}/use")
def use_version(
    visit: Visiting, slug: str, number: int, revision: Field[str] = "", allow_weak: Field[bool] = False
) -> Response:
    versions.use_version(visit.site, visit.viewer, slug, number, revision=revision, allow_weak=allow_weak)
    return visit.back(say("New submissions are judged with this version."))


def _version(visit: Visit, slug: str, number: int | None) -> Problem | None:
    return versions.get_definition(visit.site, visit.viewer, slug, number) if number else None
