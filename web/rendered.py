"""HTML that is made of users' text in a limited process, once for each text."""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from cachetools import LRUCache

from kerneljudge.contest.budget import Busy, LimitedProcess, OverBudget

CACHE_BYTES = 64 << 20

_ENTRY_BYTES = 500
# None: it went over budget, and is not tried again.
_cache = LRUCache[tuple[object, ...], str | None](CACHE_BYTES, lambda html: sys.getsizeof(html) + _ENTRY_BYTES)
_lock = threading.Lock()


def rendered(process: LimitedProcess, render: Callable[..., str], text: str, *options: str) -> str | None:
    """None if it costs too much, or if the request has no time left for it."""
    key = (render, hashlib.sha256(text.encode(errors="surrogatepass")).digest(), *options)
    with suppress(KeyError), _lock:
        return _cache[key]
    try:
        with process.turn():
            # Many ask for a statement in the same second when a contest starts. The first of them has made it.
            with suppress(KeyError), _lock:
                return _cache[key]
            html = None
            with suppress(OverBudget):
                html = process.call(render, text, *options)
            with _lock:
                _cache[key] = html
            return html
    except Busy:
        return None
