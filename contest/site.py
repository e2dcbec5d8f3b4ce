"""One installation: its settings and its database."""

from contextlib import AbstractContextManager

from sqlalchemy.orm import Session, sessionmaker

from kerneljudge.contest.caching import Cache
from kerneljudge.contest.database import open_engine, read_only
from kerneljudge.contest.settings import Settings


class Site:
    """A function that takes a site is one whole transaction. One that takes a session is a part of its caller's."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = open_engine(settings)
        self.sessions = sessionmaker(self.engine, expire_on_commit=False)
        self._readers = sessionmaker(read_only(self.engine))
        self.cache = Cache(self.sessions)

    def reading(self) -> Session:
        return self._readers()

    def writing(self) -> AbstractContextManager[Session]:
        return self.sessions.begin()

    def close(self) -> None:
        self.engine.dispose()
