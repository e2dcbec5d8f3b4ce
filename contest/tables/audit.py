"""What organizers and admins did. Rows are only ever added."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from kerneljudge.contest.tables.base import Base, TypedJson, now


class AuditEvent(Base):
    __tablename__ = "audit_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    # None: the server itself, or a command on its machine.
    actor: Mapped[str | None]
    action: Mapped[str]
    subject: Mapped[str]
    details: Mapped[dict[str, str]] = mapped_column(TypedJson(dict[str, str]))
    # All of the above in lower case. The databases fold case, and write JSON, each in their own way.
    search_text: Mapped[str] = mapped_column(server_default="")
