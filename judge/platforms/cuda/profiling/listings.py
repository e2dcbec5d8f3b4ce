"""What the compiler made of a kernel: its stack and spills, its PTX and its SASS."""

import re
from dataclasses import dataclass
from functools import cached_property

from kerneljudge.judge.platforms.cuda.profiling.tools import disassembling, find_tool
from kerneljudge.judge.profiling.messages import Activity
from kerneljudge.judge.profiling.reruns import Reruns
from kerneljudge.judge.runtime.loading.manifest import library_file

_FRAME = re.compile(
    r"Function properties for (\w+)\n +(\d{1,9}) bytes stack frame, (\d{1,9}) bytes spill stores, (\d{1,9}) bytes spill"
)
_ENTRY = re.compile(r"^(?:\.visible |\.weak )?\.entry (\w+)", re.MULTILINE)
_FUNCTION = re.compile(r"^\t\tFunction : (\w+)$", re.MULTILINE)
_ENCODING = re.compile(r"/\* 0x[0-9a-f]{16} \*/")


@dataclass(frozen=True)
class Frame:
    stack_bytes: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None


class Binary:
    """An extension's library, or one of Triton's kernels. Each listing is made when it is first asked for."""

    def __init__(self, reruns: Reruns, content: bytes, *, log: str = "", ptx: str = "") -> None:
        self._reruns = reruns
        self._content = content
        self._log = log
        self._given_ptx = ptx

    def frame(self, symbol: str) -> Frame:
        for name, *sizes in _FRAME.findall(self._log):
            if name == symbol:
                return Frame(*map(int, sizes))
        stack = re.search(rf"Function {symbol}:\n.{{0,40}}STACK:(\d{{1,9}})", self._dump("--dump-resource-usage"))
        return Frame(stack_bytes=int(stack[1]) if stack else None)

    def ptx(self, symbol: str) -> str:
        """Up to the brace that closes the entry: inline assembly has braces too, and cuobjdump does not indent."""
        section, depth = _section(self._ptx, _ENTRY, symbol), 0
        for brace in re.finditer(r"[{}]", section):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return section[: brace.end()]
        return section

    def sass(self, symbol: str) -> str:
        lines = _ENCODING.sub("", _section(self._sass, _FUNCTION, symbol)).splitlines()
        return "\n".join(line.strip() for line in lines if line.lstrip().startswith("/*"))

    def source_files(self, symbol: str) -> set[str]:
        """Those that the kernel's instructions came from, inlined headers included."""
        module = next((each for each in self._ptx.split("Fatbin ptx code:") if f".entry {symbol}(" in each), "")
        numbers = set(re.findall(r"\.loc[ \t]+(\d+)", self.ptx(symbol)))
        return {path for number, path in re.findall(r'\.file[ \t]+(\d+) "([^"\n]*)"', module) if number in numbers}

    @cached_property
    def _ptx(self) -> str:
        return self._given_ptx or self._dump("--dump-ptx")

    @cached_property
    def _sass(self) -> str:
        return self._dump("--dump-sass")

    def _dump(self, option: str) -> str:
        cuobjdump = find_tool("cuobjdump")
        if not (cuobjdump and self._content):
            return ""
        return self._reruns.dump(cuobjdump, option, self._content, disassembling(cuobjdump, self._reruns.build))


class Binaries:
    def __init__(self, reruns: Reruns, triton_files: dict[str, bytes]) -> None:
        self._reruns = reruns
        self._triton_files = triton_files
        self._opened: dict[str, Binary] = {}

    def holding(self, kernel: Activity) -> Binary | None:
        if extension := self._reruns.extension_with(kernel.symbol):
            name = library_file(extension.request.digest)
            binary = Binary(self._reruns, self._reruns.build.files.get(name, b""), log=extension.log)
        elif (name := f"{kernel.triton_files}.cubin") in self._triton_files:
            ptx = self._triton_files[f"{kernel.triton_files}.ptx"].decode(errors="replace")
            binary = Binary(self._reruns, self._triton_files[name], ptx=ptx)
        else:
            return None
        return self._opened.setdefault(name, binary)


def _section(listing: str, heading: re.Pattern[str], symbol: str) -> str:
    for found in heading.finditer(listing):
        if found[1] == symbol:
            following = heading.search(listing, found.end())
            return listing[found.start() : following.start() if following else None]
    return ""
