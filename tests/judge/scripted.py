"""Stand-ins for a GPU."""

import contextlib
import importlib.util
import sys
from unittest.mock import MagicMock


@contextlib.contextmanager
def cuda_bindings():
    """Lets the judge's GPU code be imported beside torch's CPU build, which comes without them."""
    names = () if importlib.util.find_spec("cuda") else ("cuda", "cuda.bindings")
    sys.modules.update({name: MagicMock() for name in names})
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
