"""Skips for what a machine lacks."""

import os
import shutil
from pathlib import Path

import pytest


def lacks(what):
    """CI installs every service, so there a missing one is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def program(name):
    return shutil.which(name) or lacks(name)


def postgres_folder():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(shutil.which("initdb") or (installed or lacks("PostgreSQL"))[-1]).resolve().parent
