"""The environment of the fork server and its sandboxes: what Python, CUDA and compilers need, and nothing else."""

import os
import site
import sys
from pathlib import Path

from kerneljudge.judge.sandbox.model import Access
from kerneljudge.judge.sandbox.view import package_folders

_INHERITED = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CC", "CXX", "NVCC_CCBIN", "TRITON_LIBCUDA_PATH")


def clean_environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if site.ENABLE_USER_SITE:
        environment["PYTHONUSERBASE"] = site.getuserbase()
    own_prefixes = (sys.prefix, sys.base_prefix)
    return environment | {
        "PATH": f"{os.environ.get('PATH', os.defpath)}:{Path(sys.executable).parent}",
        "PYTHONPATH": ":".join(str(path) for path in package_folders() if not str(path).startswith(own_prefixes)),
        "HOME": "/nonexistent",
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        # torch.compile would otherwise start a process for each core.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def sandbox_environment(scratch: Path, access: Access) -> dict[str, str]:
    """What a sandbox adds to the fork server's."""
    own = dict.fromkeys(("HOME", "TMPDIR", "PWD"), str(scratch))
    return {**own, "CUDA_VISIBLE_DEVICES": "", **access.grants.environment, **access.environment}
