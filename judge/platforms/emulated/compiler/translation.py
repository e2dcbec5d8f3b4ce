"""CUDA C++ to plain C++, token by token, so that every line keeps its number. include/emulated/language.h has the rest.

A kernel stays a function with its own parameters, and its body becomes a lambda that the library runs for each thread.
So g++ itself deduces templates, picks overloads and converts arguments at a launch.
"""

# ruff: noqa: TID251
from collections.abc import Iterator

from .functions import Function, device_functions, refuse_host_calls, start_of_statement
from .lacks import LACKS
from .tokens import SourceError, Token, Tokens

LIBRARY = "kerneljudge_::"
# Threads share what a restricted pointer points to, and g++ would keep it in a register across a barrier.
_DROPPED = ("__device__", "__host__", "__restrict__", "__restrict")
_NOT_IN_A_TYPE = ("static", "extern", "__shared__")
_ALIGNMENTS = ("__attribute__", "alignas")
# Tensors are on the processor here, whatever the source calls their device.
_TORCH_SPELLINGS = (
    ("kCUDA", "kCPU"),
    ("DeviceType :: CUDA", "DeviceType::CPU"),
    ("DispatchKey :: CUDA", "DispatchKey::CPU"),
    (". type ( ) . is_cuda (", ".is_cpu("),
    (". is_cuda (", ".is_cpu("),
    ("-> is_cuda (", "->is_cpu("),
    (". cuda ( )", ".cpu()"),
    *((f'{call} ( "cuda{index}"', f'{call}("cpu"') for call in ("Device", "device", "to") for index in ("", ":0")),
    ("torch :: cuda :: synchronize", "[](auto...) {}"),
    ("torch :: cuda :: is_available", "[] { return true; }"),
)


def translate(source: str, *, cuda: bool) -> str:
    """Raises `SourceError`."""
    tokens = Tokens(source)
    _respell_torch(tokens)
    if not cuda:
        for index in tokens.find("__global__", "__device__", "__host__"):
            tokens[index].text = ""
        return str(tokens)
    functions = device_functions(tokens)
    refuse_host_calls(tokens, functions)
    _drop_specifiers(tokens)
    bounded = tokens.find("__launch_bounds__")
    bounds = {start_of_statement(tokens, index): _take_call(tokens, index) for index in bounded}
    for index in tokens.find("__shared__"):
        _declare_shared(tokens, index)
    for index in tokens.find("<"):
        if tokens.spell(index, "<", "<", "<") and tokens[index - 1].word not in ("operator", "<"):
            _launch(tokens, index)
    for function in functions:
        _mark_lacks(tokens, function)
        if function.is_kernel and len(function.body) > 1:
            _wrap_kernel(tokens, function, bounds.get(function.start))
    return str(tokens)


def _respell_torch(tokens: Tokens) -> None:
    for spelling, replacement in _TORCH_SPELLINGS:
        words = spelling.split()
        for index in tokens.find(words[0]):
            if tokens.spell(index, *words) and tokens[index].text:
                tokens.take(index, index + len(words) - 1)
                tokens[index].text = replacement


def _drop_specifiers(tokens: Tokens) -> None:
    for index in tokens.find(*_DROPPED, "__noinline__"):
        if tokens[index].word in _DROPPED or tokens[index - 1].word != "(":
            tokens[index].text = ""
    for index in tokens.find("__global__"):
        # The library knows a kernel by its address, so g++ may not inline, clone or merge it.
        tokens[index].text = "__attribute__((noipa))"


def _take_call(tokens: Tokens, name: int) -> str:
    """Cuts out `name(...)`, and gives its arguments."""
    end = tokens.end_of(name + 1)
    arguments = tokens.take(name + 2, end - 1)
    tokens.take(name, end)
    return arguments


def _wrap_kernel(tokens: Tokens, kernel: Function, bounds: str | None) -> None:
    tokens[kernel.body[0]].text = f"{{ {LIBRARY}launch([=]() mutable __attribute__((always_inline)) {{ {{"
    tokens[kernel.body[-1]].text = f"}} {LIBRARY}reach_end_of_kernel(); }}{f', {bounds}' if bounds else ''}); }}"


def _launch(tokens: Tokens, opening: int) -> None:
    closing = next((index for index in tokens.level(opening + 3) if tokens.spell(index, *">>>(")), None)
    if closing is None or any(tokens[index].word == ";" for index in range(opening, closing)):
        raise SourceError(tokens[opening], "a launch is written kernel<<<blocks, threads>>>(arguments)")
    settings = tokens.take(opening + 3, closing - 1)
    tokens.take(opening, closing + 2)
    start = tokens[_start_of_callee(tokens, opening - 1)]
    start.text = f"({LIBRARY}configure({settings}), {start.text}"
    tokens[tokens.end_of(closing + 3)].text += ")"


def _start_of_callee(tokens: Tokens, last: int) -> int:
    depth = 0
    for index in tokens.level(last, -1):
        word, first = tokens[index].word, tokens.end_of(index)
        depth += (word == ">") - (word == "<")
        if depth or word in ("<", "]", "::", ".", "->", "template"):
            continue
        before = tokens[first - 1]
        is_call = word == ")" and _ends_a_name(before)
        if before.word == "::" and not _ends_a_name(tokens[first - 2]):
            return first - 1
        if not is_call and before.word not in ("::", ".", "->", "template"):
            return first
    return last


def _ends_a_name(token: Token) -> bool:
    return token.word == ">" or (token.is_name and token.word not in ("else", "do", "return"))


def _declare_shared(tokens: Tokens, keyword: int) -> None:
    """The declaration becomes a typedef, and each name a reference to memory that the library knows."""
    start = start_of_statement(tokens, keyword)
    end = next((index for index in tokens.level(keyword) if tokens[index].word == ";"), None)
    if end is None:
        raise SourceError(tokens[keyword], "expected ';' after this declaration")
    outermost = [index for index in tokens.level(start) if index < end]
    is_dynamic = any(tokens[index].word == "extern" for index in outermost)
    for index in outermost:
        if tokens[index].word == "=":
            raise SourceError(tokens[index], "a __shared__ variable cannot have an initializer")
        if tokens[index].word in _NOT_IN_A_TYPE:
            tokens[index].text = ""
        elif tokens[index].word in _ALIGNMENTS:
            _take_call(tokens, index)
    tokens[start].text = f"typedef {tokens[start].text}"
    for index in _declared_names(tokens, [*(each for each in outermost if each > keyword), end]):
        name = tokens[index].word
        kind, box = f"kerneljudge_type_of_{name}", f"kerneljudge_box_of_{name}"
        tokens[index].text = kind
        if is_dynamic:
            tokens[end].text += f" static {kind}& {name} = reinterpret_cast<{kind}&>({LIBRARY}dynamic_shared);"
        else:
            tokens[end].text += (
                f" static {LIBRARY}Shared<{kind}> {box}; static constexpr {kind}& {name} = {box}.value;"
                f' static const bool {box}_known = {LIBRARY}declare_shared((void*)&{name}, sizeof {name}, "{name}");'
            )


def _declared_names(tokens: Tokens, outermost: list[int]) -> Iterator[int]:
    depth, name = 0, None
    for index in outermost:
        token = tokens[index]
        depth += (token.word == "<") - (token.word == ">")
        if depth or not token.text:
            continue
        if token.word in (",", ";"):
            if name is None:
                raise SourceError(token, f"{LACKS}this form of a __shared__ declaration")
            yield name
        if token.word != "[":
            name = index if token.is_name else None


def _mark_lacks(tokens: Tokens, function: Function) -> None:
    """They are refused only if a thread gets there."""
    for index in function.body:
        token = tokens[index]
        if token.word in ("asm", "__asm", "__asm__") and token.text:
            opening = next((each for each in range(index, index + 4) if tokens[each].word == "("), index)
            if not (tokens[opening + 1].word == '""' and tokens[opening + 2].word in (":", "::", ")")):
                tokens.take(index, tokens.end_of(opening))
                token.text = f'{LIBRARY}lack("inline PTX")'
        elif token.word == "__assert_fail":
            token.text = f"{LIBRARY}trap"
        elif token.word == "malloc" and "__host__" not in function.head and tokens[index - 1].word != "::":
            token.text = f'({LIBRARY}lack("malloc in a kernel"), malloc)'
