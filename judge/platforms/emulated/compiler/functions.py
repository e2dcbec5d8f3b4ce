"""The functions of a CUDA source, and where each one runs."""

# ruff: noqa: TID251
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .tokens import SourceError, Tokens

# A name before parentheses that is not the function's.
ATTRIBUTES = ("__attribute__", "__launch_bounds__", "alignas", "decltype", "noexcept")


@dataclass(frozen=True)
class Function:
    name: str
    # The words outside brackets, up to the body.
    head: frozenset[str]
    start: int
    # From its opening brace to its closing one. Empty for a declaration.
    body: range

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.head


def device_functions(tokens: Tokens) -> list[Function]:
    found = (_function_at(tokens, index) for index in tokens.find("__global__", "__device__"))
    return list({function.start: function for function in found if function}.values())


def start_of_statement(tokens: Tokens, index: int) -> int:
    before = (each for each in tokens.level(index - 1, -1) if tokens[each].word in (";", "{", "}", ":"))
    return next(before, 0) + 1


def refuse_host_calls(tokens: Tokens, on_device: list[Function]) -> None:
    """g++ would run them, and nvcc does not. A name that may also mean something else is let through."""
    on_host = list(_outermost_functions(tokens, 1))
    names = {function.name for function in on_host}
    names -= {function.name for function in on_host if "constexpr" in function.head}
    names -= {function.name for function in on_device}
    for function in on_device:
        if not function.is_kernel and function.head & {"__host__", "template", "inline", "static"}:
            continue
        for name in names.intersection(tokens[index].word for index in function.body):
            uses = [index for index in tokens.find(name) if index in function.body]
            if all(_is_call(tokens, index) for index in uses) and not re.search(rf"\b{name}\s*\(", tokens.headers):
                reason = f"{function.name} runs on the device, and calls {name}, which is not marked __device__"
                raise SourceError(tokens[uses[0]], reason)


def _is_call(tokens: Tokens, index: int) -> bool:
    before = tokens[index - 1]
    is_free = before.word == "return" or not (before.is_name or before.word in (".", "->", "::"))
    return is_free and tokens[index + 1].word == "("


def _outermost_functions(tokens: Tokens, start: int) -> Iterator[Function]:
    for index in tokens.level(start):
        if tokens[index].word != "{":
            continue
        if "namespace" in (tokens[index - 1].word, tokens[index - 2].word) or tokens[index - 1].word == '"C"':
            yield from _outermost_functions(tokens, index + 1)
        elif tokens[index - 1].word == ")" and (function := _function_at(tokens, tokens.end_of(index - 1) - 1)):
            yield function


def _function_at(tokens: Tokens, inside_head: int) -> Function | None:
    name, start = None, start_of_statement(tokens, inside_head)
    for index in tokens.level(inside_head):
        word, before = tokens[index].word, tokens[index - 1].word
        if word == "(" and name is None and before not in ATTRIBUTES:
            name = before
        elif word in ("{", ";") and name is not None:
            head = frozenset(tokens[each].word for each in range(start, index))
            return Function(name, head, start, range(index, tokens.end_of(index) + (word == "{")))
        elif word == ";" or (word == "=" and "operator" not in (before, tokens[index - 2].word)):
            break
    return None
