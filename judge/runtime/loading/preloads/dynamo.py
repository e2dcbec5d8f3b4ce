"""The front end of torch.compile. Its back end, Inductor, starts the driver when it is imported."""

import os
import tempfile
from importlib import import_module

# The import makes the cache's folder and remembers it, and this process has no sandbox.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = "/"
import_module("torch._dynamo")
del os.environ["TORCHINDUCTOR_CACHE_DIR"]
tempfile.tempdir = None
