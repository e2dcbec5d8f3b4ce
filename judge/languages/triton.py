"""Triton. It builds a launcher library for each kernel, so the judge sees that the kernel ran."""

from kerneljudge.judge.languages import Language

LANGUAGES = (Language(name="Triton", package="triton", needs_gpu=True),)

# By name, since Triton need not be installed.
TRITON_ERROR = ("triton.compiler.errors", "CompilationError")


def is_compilation_error(error: BaseException) -> bool:
    return any((kind.__module__, kind.__name__) == TRITON_ERROR for kind in type(error).__mro__)


def compilation_reason(error: BaseException) -> str:
    """Triton's own text starts with a dozen lines of source. For a fault in a call, only its cause has the reason."""
    if not is_compilation_error(error):
        return f"{type(error).__name__}: {error}".strip()
    if reason := getattr(error, "error_message", None):
        return str(reason).strip()
    return compilation_reason(error.__cause__) if error.__cause__ else type(error).__name__
