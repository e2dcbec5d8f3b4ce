"""The rows of a leaderboard or of standings, written once for all who read the same page of it."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from cachetools import LRUCache
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

MOST_PAGES = 128


class Entry(Protocol):
    @property
    def user(self) -> str: ...


_pages = LRUCache[Hashable, tuple[Sequence[Entry], list[str]]](MOST_PAGES)
_lock = threading.Lock()


@pass_context
def shared_rows(
    context: Context, row: Callable[[Entry, bool], str], entries: Sequence[Entry], own: Entry | None, *shown: Hashable
) -> Markup:
    """`row(entry, is_own)` may use the language, the zone and the values in `shown`, and nothing else of the page.

    `contest.caching` gives out the same objects until a ranking changes. They are kept here, so no other gets their id.
    """
    key = context.name, context["language"], context["visit"].zone, shown, tuple(map(id, entries))
    with _lock:
        kept = _pages.get(key)
    if kept is None:
        kept = entries, [row(entry, False) for entry in entries]
        with _lock:
            _pages[key] = kept
    rows = (row(entry, True) if own and entry.user == own.user else html for entry, html in zip(*kept, strict=True))
    return Markup("".join(rows))
