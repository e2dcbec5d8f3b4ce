from tests.contest.world import one_world, sqlite_site

__all__ = ["one_world", "sqlite_site"]
