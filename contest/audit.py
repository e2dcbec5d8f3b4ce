"""The audit log."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import inputs
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.audit import AuditEvent
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


@dataclass(frozen=True)
class AuditEntry:
    id: int
    at: datetime
    # None: the server itself, or a command on its machine.
    actor: str | None
    action: str
    subject: str
    details: dict[str, str]


def record(db: Session, actor: Viewer, action: str, subject: object, /, **details: object) -> None:
    texts = {name: str(value) for name, value in details.items()}
    search_text = "\n".join([actor.name or "", action, str(subject), *texts.values()]).casefold()
    db.add(AuditEvent(actor=actor.name, action=action, subject=str(subject), details=texts, search_text=search_text))


def record_about(db: Session, actor: Viewer, action: str, submission: Submission, /, **details: object) -> None:
    """A submission's number says nothing by itself."""
    record(
        db, actor, action, submission.id, entrant=submission.entrant.name, problem=submission.problem.slug, **details
    )


def list_entries(
    site: Site, viewer: Viewer, *, search: str = "", paging: Paging = FIRST_PAGE, action_names: Mapping[str, str] = {}
) -> Page[AuditEntry]:
    """Every word of the search must be in the entry, or in what `action_names` calls its action."""
    viewer.require_organizer()
    query = select(AuditEvent).order_by(AuditEvent.id.desc())
    for word in inputs.line(search, say("The search"), required=False).casefold().split():
        named = [action for action, name in action_names.items() if word in name.casefold()]
        query = query.where(
            AuditEvent.search_text.contains(word.lstrip("#"), autoescape=True) | AuditEvent.action.in_(named)
        )
    with site.reading() as db:
        return paging.fetch(
            db, query, lambda row: AuditEntry(row.id, row.at, row.actor, row.action, row.subject, row.details)
        )
