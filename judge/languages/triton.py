"""Triton. It builds a launcher library in the sandbox, so the judge sees that its kernels ran."""

import contextlib
import ctypes
import json
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import NoneType
from typing import Any

from kerneljudge.judge.languages import Argument, Fault, Language, Starter, is_instance

CACHE = ".triton/cache"
CACHE_SETTING = {"TRITON_CACHE_DIR": f"{{scratch}}/{CACHE}"}
TRITON_ERROR = ("triton.compiler.errors", "CompilationError")


def is_compilation_error(error: BaseException) -> bool:
    return is_instance(error, *TRITON_ERROR)


def compilation_reason(error: BaseException) -> str:
    """Triton's own text starts with a dozen lines of source. For a fault in a call, only its cause has the reason."""
    if not is_compilation_error(error):
        return f"{type(error).__name__}: {error}".strip()
    if reason := getattr(error, "error_message", None):
        return str(reason).strip()
    return compilation_reason(error.__cause__) if error.__cause__ else type(error).__name__


def link_no_driver() -> None:
    """A builder has no libcuda to link the launchers to. This also keeps its path out of their cache keys."""

    def load_driver() -> list[str]:
        with contextlib.suppress(OSError):
            ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
        return []

    vars(import_module("triton.backends.nvidia.driver")).update(libraries=[], library_dirs=load_driver)


def keep_tuning() -> None:
    """Triton stores the autotuner's times as JSON, and fails on a key or a setting that JSON cannot hold."""
    import triton

    through_cache = triton.runtime.Autotuner.check_disk_cache

    def tune(tuner: object, key: Sequence[object], configs: Sequence[Any], run_each: Callable[[], None]) -> bool:
        values = [*key, *(value for config in configs for value in config.kwargs.values())]
        if all(type(value) in (bool, int, float, str, NoneType) for value in values):
            return bool(through_cache(tuner, key, configs, run_each))
        run_each()
        return False

    triton.runtime.Autotuner.check_disk_cache = tune
    triton.knobs.autotuning.cache = True


def compile_only(capability: tuple[int, int]) -> None:
    from unittest.mock import MagicMock

    import triton
    from triton.backends.nvidia.driver import CudaDriver

    def benchmark(launch: Callable[[], object], **_: object) -> list[float]:
        launch()
        return [0.0] * 3

    def tune(_tuner: object, _key: object, _configs: object, run_each: Callable[[], None]) -> bool:
        """Made-up times must not reach the cache."""
        run_each()
        return False

    triton.runtime.Autotuner.check_disk_cache = tune
    link_no_driver()
    # The launchers are compiled as usual. What is loaded in their place does nothing.
    triton.runtime.build._load_module_from_path = lambda *_: MagicMock()
    driver = CudaDriver()
    driver.get_current_stream = lambda _: 0
    driver.get_device_capability = lambda _: capability
    driver.get_benchmarker = lambda: benchmark
    driver.utils.get_device_properties = lambda _: {"max_shared_mem": 1 << 30, "multiprocessor_count": 132}
    driver.utils.load_binary = lambda *_: (object(), object(), 0, 0, 1024)
    triton.runtime.driver.set_active(driver)


def relocate(cache: Path) -> None:
    """Triton lists the files of a kernel by their full paths, and each sandbox has another folder."""
    for listing in cache.rglob("__grp__*.json"):
        names = json.loads(listing.read_bytes())["child_paths"]
        listing.write_text(json.dumps({"child_paths": {name: str(listing.with_name(name)) for name in names}}))


def _fault(error: BaseException, folder: Path) -> Fault | None:
    if not is_compilation_error(error):
        return None
    place: tuple[str, int] | None = None
    cause: Any = error
    while cause is not None and is_compilation_error(cause):
        place = _place(cause, folder) or place
        cause = cause.__cause__
    return Fault(compilation_reason(error), *(place or ()))


def _place(error: Any, folder: Path) -> tuple[str, int] | None:
    """The error holds its function's source without the decorators, and a line of that."""
    source, line = getattr(error, "src", None), getattr(getattr(error, "node", None), "lineno", None)
    if not (source and line):
        return None
    first, count = source.partition("\n")[0].strip(), len(source.splitlines())
    for path in sorted(folder.rglob("*.py")):
        lines = path.read_text(errors="replace").splitlines()
        for start in (index for index, text in enumerate(lines) if text.strip() == first):
            if "\n".join(lines[start : start + count]).split() == source.split():
                return str(path), start + line
    return None


def _starter(arguments: Sequence[Argument]) -> Starter:
    definitions = f"""
@triton.jit
def kernel({", ".join(each.name for each in arguments)}, BLOCK: tl.constexpr = 256):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    # Your kernel.
"""
    imports = "import triton\nimport triton.language as tl"
    return Starter(file="triton_kernel.py", imports=imports, definitions=definitions, function="kernel[(1,)]")


LANGUAGES = (
    Language(
        name="Triton",
        package="triton",
        needs_gpu=True,
        is_emulated=True,
        distributions=("triton", "pytorch-triton"),
        starter=_starter,
        fault=_fault,
        caches=(CACHE,),
        environment=CACHE_SETTING,
        preloads=("triton",),
        compile_only=compile_only,
    ),
)
