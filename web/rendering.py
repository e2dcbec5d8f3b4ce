"""The Jinja environments, one for each language."""

import hashlib
from collections.abc import MutableMapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import kerneljudge
from kerneljudge.contest.revisions import revision_of
from kerneljudge.judge.submission import ACCEPTED_SUFFIXES
from kerneljudge.web import charts, formats, light_client, listings, prose
from kerneljudge.web.languages import LANGUAGES, Language
from kerneljudge.web.shared_rows import shared_rows

STATIC = Path(__file__).parent / "static"
TEMPLATES = Path(__file__).parent / "templates"


def url(root: str, /, *segments: object, **query: object) -> str:
    """An address on this site. Segments and values may be users' text, and empty values are left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}) if query else ""
    return "/".join([root, *(quote(str(segment), safe="") for segment in segments)]) + (given and f"?{given}")


@cache
def asset(name: str) -> str | None:
    """An address that changes with the file. None for a part of the bundle in a package that was built without npm."""
    path = STATIC / name
    return f"/static/{name}?v={hashlib.sha256(path.read_bytes()).hexdigest()[:10]}" if path.is_file() else None


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Each import of a template goes through its globals, and Jinja's own chain of two dicts is slow to walk."""
        return {**self.globals, **(d or {})}


@cache
def environment(language: Language) -> Environment:
    jinja = _Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= formats.FILTERS | {"tell": language.tell, "markdown": prose.markdown}
    jinja.tests["moment"] = lambda value: isinstance(value, datetime)
    jinja.globals |= {
        "_": language.gettext,
        "ngettext": language.ngettext,
        "pgettext": language.pgettext,
        "language": language,
        "languages": LANGUAGES.values(),
        "version": kerneljudge.__version__,
        "client_wheel": light_client.ADDRESS,
        "url": url,
        "zip": zip,
        "asset": asset,
        "charts": charts,
        "shared_rows": shared_rows,
        "listing": listings.listing,
        "compare": listings.compare,
        "submission_suffixes": ACCEPTED_SUFFIXES,
        "revision_of": revision_of,
    }
    return jinja


@cache
def in_every_language(template: str, table: str) -> dict[str, str]:
    """All that a template's table of labels calls each value, for a search to match."""
    tables = [getattr(environment(each).get_template(template).module, table) for each in LANGUAGES.values()]
    return {value: " ".join(each[value] for each in tables) for value in tables[0]}
