"""Whether the installed torch defines all that a library takes from it. The linker leaves that to the loader."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from kerneljudge.judge.builder.compiling.steps import Step, Steps
from kerneljudge.judge.runtime.loading.errors import is_torch_symbol

# Those that `import torch` loads.
_LIBRARIES = ("c10", "c10_cuda", "torch", "torch_cpu", "torch_cuda", "torch_python")
_OF_TORCHS_CUDA = re.compile(r"_ZNK?(2at|3c10)4cuda")
_LIST = 'nm --dynamic --defined-only --no-sort --portability "$@" > table && cut -d " " -f 1 table > symbols'


def missing_from_torch(steps: Steps, torch: Path, imports: Iterable[str]) -> list[str]:
    wanted = [symbol for symbol in imports if is_torch_symbol(symbol)]
    libraries = {name: path for name in _LIBRARIES if (path := torch / f"lib/lib{name}.so").is_file()}
    if "torch_cuda" not in libraries:
        # Only the runner's torch has these, and the real headers would not compile with this one.
        wanted = [symbol for symbol in wanted if not _OF_TORCHS_CUDA.match(symbol)]
    if not wanted:
        return []
    listing = steps.run(Step(["sh", "-c", _LIST, "nm", *map(str, libraries.values())], {}, "symbols")).product
    return sorted(set(wanted) - _symbols_in(listing or b""))


@lru_cache(1)
def _symbols_in(listing: bytes) -> frozenset[str]:
    return frozenset(listing.decode("latin-1").split())
