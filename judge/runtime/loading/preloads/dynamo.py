"""The front end of torch.compile. Its back end, Inductor, starts the driver when it is imported."""

import os
import tempfile
from importlib import import_module

from kerneljudge.judge.languages.python import UNBUNDLED

# The import makes the cache's folder and remembers it, and this process has no sandbox.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = "/"
os.environ.update(UNBUNDLED)
import_module("torch._dynamo")
del os.environ["TORCHINDUCTOR_CACHE_DIR"]
tempfile.tempdir = None
