"""The light client of kerneljudge. In its wheel, this file is `kerneljudge/__init__.py`."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

__version__ = "RELEASE"
IS_LIGHT = True


def _step_aside() -> None:
    """For the whole of kerneljudge, where that comes later on the path or is installed as editable."""
    light, path = sys.modules.pop("kerneljudge"), sys.path.copy()
    sys.path[:] = [entry for entry in path if Path(entry) != Path(__file__).parents[1]]
    # A folder that is merely called kerneljudge has no origin.
    if (whole := find_spec("kerneljudge")) and whole.origin:
        import_module("kerneljudge")
    else:
        sys.modules["kerneljudge"], sys.path[:] = light, path


if __name__ == "kerneljudge":
    _step_aside()
