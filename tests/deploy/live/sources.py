"""The two trees that images are built from: this checkout, and the release that is upgraded from."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
RELEASE = "99a7451"
# The release's Dockerfile takes no argument for these.
RELEASED_BASES = {"NODE_BASE": "node:22-bookworm-slim", "SERVER_BASE": "python:3.12-slim-bookworm"}


def released_tree(state):
    tree = state / RELEASE
    if not tree.exists():
        git = ["git", "-c", f"safe.directory={ROOT}", "-C", ROOT]
        packed = subprocess.check_output([*git, "archive", f"--prefix={RELEASE}/", RELEASE])
        subprocess.run(["tar", "--extract", "--directory", state], input=packed, check=True)
    return tree
