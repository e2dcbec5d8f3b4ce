"""A built package holds every file that the checkout has, with npm and without."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests import needs

ROOT = Path(__file__).parents[2]
PACKAGES = ("api/", "cli/", "contest/", "judge/", "problems/", "web/", "worker/")


@pytest.fixture(scope="module")
def tracked():
    listed = subprocess.run([needs.program("git"), "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True)
    return [name for name in listed.stdout.split("\0") if name and os.path.lexists(ROOT / name)] or needs.lacks(
        "a git checkout"
    )


@pytest.fixture(scope="module")
def unpacked_sdist(tracked, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    for name in tracked:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name, follow_symlinks=False)
    with tarfile.open(build(checkout, "sdist")) as sdist:
        assert not [member.name for member in sdist if member.issym()]
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(folder := tmp_path_factory.mktemp("sdist"))
    return next(folder.iterdir())


def build(source, kind, **environment):
    for leftover in ("build", "dist"):
        shutil.rmtree(source / leftover, ignore_errors=True)
    command = [sys.executable, "-c", f"from setuptools import build_meta; build_meta.build_{kind}('dist')"]
    done = subprocess.run(
        command, cwd=source, env=os.environ | {"KERNELJUDGE_BUNDLE": ""} | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return next((source / "dist").iterdir())


def wheel_files(source, **environment):
    with zipfile.ZipFile(build(source, "wheel", **environment)) as wheel:
        return {name.removeprefix("kerneljudge/") for name in wheel.namelist() if name.startswith("kerneljudge/")}


def test_without_npm_a_wheel_has_every_file_and_no_bundle(tracked, unpacked_sdist):
    beside_the_links = (name for name in tracked if name.startswith("kerneljudge/") and not (ROOT / name).is_symlink())
    own = {name.removeprefix("kerneljudge/") for name in beside_the_links}
    assert wheel_files(unpacked_sdist, PATH="") == own | {name for name in tracked if name.startswith(PACKAGES)}


def test_with_npm_a_wheel_has_the_bundle_and_its_licences(unpacked_sdist):
    needs.program("npm")
    # From npm's cache, which `npm ci --prefix frontend` has filled.
    if not (ROOT / "frontend/node_modules").exists():
        needs.lacks("npm's cache (npm ci --prefix frontend)")
    files = wheel_files(unpacked_sdist, npm_config_prefer_offline="true")
    assert {f"web/static/bundle/{name}" for name in ("editor.js", "explorer.js", "fonts.css", "licences.txt")} <= files


def test_with_npm_offline_a_wheel_is_still_built(unpacked_sdist, tmp_path):
    needs.program("npm")
    files = wheel_files(unpacked_sdist, npm_config_offline="true", npm_config_cache=str(tmp_path))
    assert "web/static/scripts/site.js" in files
    assert not [name for name in files if "bundle/" in name]


def test_nothing_from_npm_is_committed_and_the_lock_file_names_no_host(tracked):
    assert not [name for name in tracked if "node_modules" in name or "static/bundle" in name]
    assert not re.search(r"resolved|registry", (ROOT / "frontend/package-lock.json").read_text())
