"""Renaming and deleting accounts, problems and contests. One page states first what each would do."""

from typing import Literal

from fastapi import APIRouter, Response

from kerneljudge.contest import inputs
from kerneljudge.contest.cleanup import accounts, contests, problems
from kerneljudge.contest.errors import Invalid
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import Visiting

router = APIRouter(prefix="/manage/cleanup")

Kind = Literal["users", "problems", "contests"]
MODULES = {"users": accounts, "problems": problems, "contests": contests}
LISTS = {"users": "/manage/users", "problems": "/manage", "contests": "/contests"}


@router.get("/{kind}/{name}")
def show_dependents(visit: Visiting, kind: Kind, name: str) -> Response:
    stated = MODULES[kind].dependents_of(visit.site, visit.viewer, name)
    return visit.page("manage/cleanup.html", kind=kind, dependents=stated)


@router.post("/{kind}/{name}/rename")
def rename(visit: Visiting, kind: Kind, name: str, to: Field[str] = "") -> Response:
    return visit.redirect(url(f"/{kind}", MODULES[kind].rename(visit.site, visit.viewer, name, to)), say("Saved."))


@router.post("/{kind}/{name}/delete")
def delete(visit: Visiting, kind: Kind, name: str, typed_name: Field[str] = "") -> Response:
    visit.viewer.require_organizer()
    if inputs.folded(typed_name) != inputs.folded(name):
        raise Invalid(say("To delete it, type $name.", name=name))
    MODULES[kind].delete(visit.site, visit.viewer, name, confirmed=True)
    return visit.redirect(LISTS[kind], say("Deleted."))
