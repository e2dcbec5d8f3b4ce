"""Helion. It writes Triton kernels, so their launches are seen and their caches are Triton's.

It traces a kernel with the GPU's tensors, so a builder cannot compile for it.
"""

from collections.abc import Sequence
from pathlib import Path

from kerneljudge.judge.languages import Argument, Fault, Language, Starter, is_instance
from kerneljudge.judge.languages.triton import CACHE, CACHE_SETTING


def _fault(error: BaseException, _: Path) -> Fault | None:
    if not is_instance(error, "helion.exc", "BaseError"):
        return None
    facts = vars(error)
    place = facts.get("location")
    reason = str(error)[: facts.get("base_msg_len")]
    return Fault(reason, place.filename, place.lineno) if place else Fault(reason)


def _starter(arguments: Sequence[Argument]) -> Starter:
    target = max((each for each in arguments if each.dtype), key=lambda each: each.is_written).name
    definitions = f"""
# Tune on your own GPU, and pass the result here as config=helion.Config(...).
@helion.kernel()
def kernel({", ".join(each.name for each in arguments)}):
    flat = {target}.view(-1)
    for tile in hl.tile(flat.size(0)):
        # Your kernel.
        flat[tile] = flat[tile]
"""
    imports = "import helion\nimport helion.language as hl"
    return Starter(file="helion_kernel.py", imports=imports, definitions=definitions, function="kernel")


LANGUAGES = (
    Language(
        name="Helion",
        package="helion",
        needs_gpu=True,
        distributions=("helion",),
        extra="helion",
        starter=_starter,
        fault=_fault,
        caches=(".helion", CACHE),
        environment={
            "HELION_CACHE_DIR": "{scratch}/.helion",
            **CACHE_SETTING,
            # Its default search takes about ten minutes for each shape.
            "HELION_AUTOTUNE_EFFORT": "none",
            # Only a player's first process may use the GPU.
            "HELION_AUTOTUNE_PRECOMPILE": "0",
            "HELION_AUTOTUNE_BENCHMARK_SUBPROCESS": "0",
        },
        preloads=("triton", "dynamo"),
    ),
)
