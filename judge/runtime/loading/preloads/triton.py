"""Triton, with the digest of its own 400 MB that is part of every cache key."""

from importlib.util import find_spec
from pathlib import Path

from kerneljudge.judge.languages.triton import keep_tuning, link_no_driver

if find_spec("triton"):
    from triton import knobs
    from triton.runtime.cache import triton_key

    # Triton notes the home folder when it is imported, and each sandbox has its own.
    type(knobs.cache).home_dir = property(lambda _: str(Path.home()))
    triton_key()
    link_no_driver()
    keep_tuning()
