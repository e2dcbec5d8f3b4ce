"""How loading a submission fails, inside the process that runs it."""

import ctypes
import re

from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say

# As mangled: a function, variable or type of one of torch's namespaces, or a function of its C and Python interfaces.
_TORCH_SYMBOL = re.compile(r"_Z(T[ISV])?N[KOR]*(2at|3c10|5torch|6caffe2|8pybind11)|aoti_torch_|_Z\d+THP")


def is_torch_symbol(symbol: str) -> bool:
    return bool(_TORCH_SYMBOL.match(symbol))


class BuildFailed(Rejected, RuntimeError):
    """A RuntimeError, as torch raises, so that a file which catches a failed build works as it does at home."""


class UnloadableExtension(BuildFailed, ImportError):
    def __init__(self, name: str, reason: str) -> None:
        text = say("The extension $name was compiled, but does not load: $reason", name=name, reason=reason)
        symbol = re.search(r"undefined symbol: (\w+)", reason)
        if "PyInit_" in reason:
            text = say(
                "The extension $name has no Python module. List its functions in load_inline(functions=[...]), "
                "or write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m).",
                name=name,
            )
        elif symbol and is_torch_symbol(symbol[1]):
            # Only after a build with the real headers: the builder keeps no thin one that lacks a symbol.
            text = say(
                "The extension $name uses $symbol, which torch declares but does not offer to extensions. If it is "
                "data_ptr<T>, use one of torch's own types for T, such as at::Half or int64_t, and cast the pointer.",
                name=name,
                symbol=_demangle(symbol[1]),
            )
        elif symbol:
            text = say(
                "The extension $name uses $symbol, which nothing defines. Check that its declaration and its "
                "definition have exactly the same parameter types.",
                name=name,
                symbol=_demangle(symbol[1]),
            )
        super().__init__(Verdict.COMPILE_ERROR, text)


class MissingGpuPackage(Rejected, ModuleNotFoundError):
    pass


class BuildMissing(BaseException):
    """Not an Exception: the `try` around a build must not take it for a failure."""

    def __init__(self, request: str) -> None:
        super().__init__("an extension has not been built yet")
        self.request = request


NO_GPU = Refusal(
    Verdict.COMPILE_ERROR,
    say(
        "This is CUDA code, and there is no GPU to run it on: the cpu board never stands in for one. "
        "Judge it on a GPU, test it on the emulated board, or send C++ or plain PyTorch."
    ),
)


def _demangle(symbol: str) -> str:
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    return (demangle(symbol.encode(), None, None, None) or symbol.encode()).decode()
