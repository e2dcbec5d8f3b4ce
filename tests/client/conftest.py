from tests.api.conftest import one_world, run, sqlite_site, url

__all__ = ["one_world", "run", "sqlite_site", "url"]
