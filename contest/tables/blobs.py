"""Sources and problems, each stored once under its digest, because pods share no disk."""

import hashlib

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Mapped, Session, mapped_column

from kerneljudge.contest.tables.base import Base


class Blob(Base):
    __tablename__ = "blobs"

    digest: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DamagedBlobError(Exception):
    pass


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def store_blob(db: Session, content: bytes) -> str:
    digest = digest_of(content)
    insert = sqlite.insert(Blob) if db.get_bind().dialect.name == "sqlite" else postgresql.insert(Blob)
    db.execute(insert.values(digest=digest, content=content).on_conflict_do_nothing())
    return digest


def load_blob(db: Session, digest: str) -> bytes:
    return verified(db.scalars(select(Blob.content).where(Blob.digest == digest)).one(), digest)


def verified(content: bytes, digest: str) -> bytes:
    """A source that has changed on our disk must not be judged as its author's."""
    if digest_of(content) != digest:
        raise DamagedBlobError(f"the stored file {digest} is damaged")
    return content
