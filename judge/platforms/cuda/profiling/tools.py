"""Where NVIDIA's tools are installed."""

import shutil
from pathlib import Path

from kerneljudge.judge.builder.product import Build
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.sandbox.model import Access


def find_tool(name: str) -> Path | None:
    """The toolkit's own first, since it must know the compiler's output. Triton brings two of them."""
    tools = find_toolchain()
    folders = [tools.cuda and tools.cuda / "bin", tools.torch and tools.torch.parent / "triton/backends/nvidia/bin"]
    toolkit, triton = (shutil.which(name, path=folder) if folder else None for folder in folders)
    found = toolkit or shutil.which(name) or triton
    return Path(found).resolve() if found else None


def homes_of(tool: Path) -> tuple[Path, ...]:
    """A toolkit's `ncu` and `compute-sanitizer` are scripts, which start a program that lies elsewhere."""
    prefix = tool.parent.parent
    elsewhere = [*prefix.glob("nsight-compute*"), prefix / "compute-sanitizer", Path("/opt/nvidia/nsight-compute")]
    return (tool if tool.parent.name == "bin" else tool.parent, *elsewhere)


def disassembling(cuobjdump: Path, build: Build) -> Access:
    disassembler = find_tool("nvdisasm") or cuobjdump
    return Access(
        readable=(*build.readable, *homes_of(cuobjdump), disassembler),
        environment={"NVDISASM_PATH": str(disassembler.parent)},
    )
