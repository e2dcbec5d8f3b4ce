"""Triton, with the digest of its own 400 MB that is part of every cache key."""

from importlib.util import find_spec

from kerneljudge.judge.languages.triton import keep_tuning, link_no_driver

if find_spec("triton"):
    from triton.runtime.cache import triton_key

    triton_key()
    link_no_driver()
    keep_tuning()
