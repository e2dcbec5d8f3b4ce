"""Receipts for forms. They are in the database, because a second click may reach another replica."""

from datetime import timedelta

from sqlalchemy import delete, select, update

from kerneljudge.contest.database import take_turns
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import FormReceipt
from kerneljudge.contest.tables.base import now

KEPT_FOR_EACH_SENDER = 200


def claim(site: Site, digest: str, sender: str) -> FormReceipt | None:
    """The receipt of an earlier sending. If there is none, the caller acts, and then calls `complete` or `release`."""
    with site.writing() as db:
        take_turns(db, f"receipt:{digest}")
        if earlier := db.get(FormReceipt, digest):
            return earlier
        # A form is good for no longer than the session that it was made in.
        expired = select(FormReceipt.digest).where(FormReceipt.at < now() - timedelta(days=site.settings.session_days))
        surplus = select(FormReceipt.digest).filter_by(sender=sender).order_by(FormReceipt.at.desc())
        for unwanted in (expired, surplus.offset(KEPT_FOR_EACH_SENDER - 1)):
            db.execute(delete(FormReceipt).where(FormReceipt.digest.in_(unwanted.with_for_update(skip_locked=True))))
        db.add(FormReceipt(digest=digest, sender=sender))
        return None


def complete(site: Site, digest: str, answer: bytes) -> None:
    with site.writing() as db:
        db.execute(update(FormReceipt).filter_by(digest=digest).values(answer=answer))


def release(site: Site, digest: str) -> None:
    """The form was refused and did nothing, so it may be sent again."""
    with site.writing() as db:
        db.execute(delete(FormReceipt).filter_by(digest=digest))
