"""CUTLASS and CuTe in C++. They are headers, which every CUDA source can include."""

from kerneljudge.judge.languages import Language

CUTLASS = Language(
    name="CUTLASS",
    sign=rb"#[ \t]{0,9}include[ \t]{0,9}[<\"](cutlass|cute)/",
    needs_gpu=True,
    distributions=("nvidia-cutlass",),
    extra="cutlass",
    includes=("cutlass_library/source/include", "cutlass_library/source/tools/util/include"),
)
LANGUAGES = (CUTLASS,)
