"""Runs a few lines of Python in a sandbox."""

import textwrap
import time
from pathlib import Path

import psutil

from kerneljudge.judge.sandbox import Access, Ending, Limits

PATIENCE = 60
PRELUDE = """
import ctypes, mmap, os, signal, socket, subprocess, sys, threading, time
from contextlib import suppress
from pathlib import Path
libc = ctypes.CDLL(None, use_errno=True)
MB = 1 << 20
"""


def execute(*descriptors):
    exec(Path("script.py").read_text(), {"descriptors": descriptors})


def start(forks, source, *, access=None, files=None, descriptors=(), **limits):
    return forks.spawn(
        f"{__name__}:execute",
        limits=Limits(**{"seconds": PATIENCE, **limits}),
        access=access or Access(),
        files={"script.py": (PRELUDE + textwrap.dedent(source)).encode(), **(files or {})},
        descriptors=descriptors,
    )


def output_of(forks, source, **options):
    with start(forks, source, **options) as confined:
        assert confined.wait() == Ending(exit_code=0), confined.output()
        return confined.output()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def supervisor_of(confined):
    return psutil.Process(confined.pid).parent()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
