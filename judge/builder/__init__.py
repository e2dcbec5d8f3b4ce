"""Turns a submission into the files that a player loads.

The controller runs no contestant code. A confined dry run runs the file with `load_inline` and `load` intercepted and
reports requests; each compiler runs in a sandbox of its own; only the controller writes the cache. In the player, the
loader answers the same calls with the libraries that were built.
"""

from kerneljudge.judge.builder.builder import Builder
from kerneljudge.judge.builder.product import Build, Extension, Headers
from kerneljudge.judge.builder.runner import BuildCancelled, BuildLimits

PRELOAD = ("kerneljudge.judge.builder.discovery.dry_run", "kerneljudge.judge.runtime.loading.loader")

__all__ = ["PRELOAD", "Build", "BuildCancelled", "BuildLimits", "Builder", "Extension", "Headers"]
