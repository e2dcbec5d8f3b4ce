"""Statements that stand alone, such as a heartbeat. On PostgreSQL each takes one round trip, and not four."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy.orm import Session

from kerneljudge.contest.database import without_pings
from kerneljudge.contest.site import Site


class Autocommit:
    """As a site's sessions, but with no transaction around their statements, for a caller that tries again."""

    def __init__(self, site: Site) -> None:
        self._site = site
        on_sqlite = site.engine.dialect.name == "sqlite"
        self._engine = None if on_sqlite else site.engine.execution_options(isolation_level="AUTOCOMMIT")

    def reading(self) -> AbstractContextManager[Session]:
        return self._alone() if self._engine else self._site.reading()

    def writing(self) -> AbstractContextManager[Session]:
        return self._alone() if self._engine else self._site.writing()

    @contextmanager
    def _alone(self) -> Iterator[Session]:
        with without_pings(), Session(self._engine) as db:
            yield db
