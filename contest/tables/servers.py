"""What the HTTP processes of a site must know of each other."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from kerneljudge.contest.tables.base import Base


class ServerRecord(Base):
    """One HTTP process. See `contest.arrivals`."""

    __tablename__ = "servers"

    name: Mapped[str] = mapped_column(primary_key=True)
    # It has stored or refused every request that reached it before this moment.
    stored_until: Mapped[datetime]
    seen_at: Mapped[datetime]


class SiteStamp(Base):
    """The table has one row. See `contest.caching`."""

    __tablename__ = "site_stamps"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # Random, because a counter would repeat itself after a restore.
    stamp: Mapped[str]
