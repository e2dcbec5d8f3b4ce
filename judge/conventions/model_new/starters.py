"""Starter code with a `ModelNew`, written from the problem's source without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kerneljudge.judge.conventions.formatting import wrapped_call
from kerneljudge.judge.conventions.solve.wrapper import headers_of
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.languages import Argument, all_languages
from kerneljudge.judge.problem.entry import TYPES, Parameter, parse_entry
from kerneljudge.judge.problem.model import Problem

_IMPORT_MODEL = "\nfrom reference import Model  # The problem's own; the judge provides it.\n"


@dataclass(frozen=True)
class _Signature:
    # Both without `self`.
    spelled: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class _Outline:
    init: _Signature
    forward: _Signature
    parameters: list[Parameter]
    backward: bool


def python_starters(problem: Problem) -> dict[str, str]:
    outline = _outline(problem)
    return {
        "inline_cuda.py": _inline(outline, cuda=True),
        "inline_cpp.py": _inline(outline, cuda=False),
        **dict(_in_kernel_languages(outline)),
        "pytorch.py": _pytorch(outline),
    }


def starter_zip(problem: Problem) -> bytes:
    """The CUDA starter, with its C++ in files of their own."""
    outline = _outline(problem)
    binding = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("solve", solve); }\n'
    loading = 'extension = load("solution", ["kernel.cu", "binding.cpp"], extra_cuda_cflags=["-O3"])\n'
    files = {
        "kernel.cu": _extension_source(outline, cuda=True),
        "binding.cpp": f"#include <torch/extension.h>\n\n{_prototype(outline)};\n\n{binding}",
        "submission.py": _python(outline, "from torch.utils.cpp_extension import load", loading, "extension.solve"),
    }
    return pack_zip({name: text.encode() for name, text in files.items()})


def _outline(problem: Problem) -> _Outline:
    tree = ast.parse(problem.files[problem.reference])
    models = [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "Model"]
    methods = {node.name: node for model in models for node in model.body if isinstance(node, ast.FunctionDef)}
    forward = _signature(methods.get("forward"))
    first = forward.names[0] if forward.names else "args[0]"
    guess = [
        f"const float* source = {first}",
        f"float* out = torch.empty_like({first})",
        f"int64_t n = {first}.numel()",
    ]
    return _Outline(
        _signature(methods.get("__init__")), forward, parse_entry(problem.entry or guess), problem.calls.backward
    )


def _signature(method: ast.FunctionDef | None) -> _Signature:
    if method is None or method.args.vararg or method.args.kwarg or method.args.posonlyargs:
        return _Signature("*args, **kwargs", ())
    arguments = method.args
    arguments.args = arguments.args[1:]
    for argument in arguments.args + arguments.kwonlyargs:
        argument.annotation = None
    return _Signature(ast.unparse(arguments), tuple(argument.arg for argument in arguments.args + arguments.kwonlyargs))


def _forwarded(signature: _Signature) -> str:
    if "*" in signature.spelled and signature.names:
        return ", ".join(f"{name}={name}" for name in signature.names)
    return ", ".join(signature.names) or signature.spelled


def _prototype(outline: _Outline) -> str:
    return wrapped_call(
        "void solve", [f"{'torch::Tensor' if p.is_pointer else p.type} {p.name}" for p in outline.parameters]
    )


def _extension_source(outline: _Outline, *, cuda: bool) -> str:
    parameters = outline.parameters
    declared = [f"{p.spelled_type(cuda=cuda)} {p.name}" for p in parameters]
    values = [f"({p.spelled_type(cuda=cuda)}){p.name}.data_ptr()" if p.is_pointer else p.name for p in parameters]
    lines = [f"#include <{header}>" for header in ("torch/extension.h", *headers_of(parameters, cuda=cuda))]
    lines += [
        "",
        wrapped_call(f"{'__global__' if cuda else 'static'} void kernel", declared) + " {",
        "  // Your kernel.",
        "}",
    ]
    launch = wrapped_call("kernel<<<1, 256>>>" if cuda else "kernel", values, "  ")
    return "\n".join([*lines, "", _prototype(outline) + " {", launch + ";", "}", ""])


def _inline(outline: _Outline, *, cuda: bool) -> str:
    source = f'SOURCE = r"""\n{_extension_source(outline, cuda=cuda)}"""\n'
    if cuda:
        source += f'PROTOTYPE = """\n{_prototype(outline)};\n"""\n'
    arguments = "PROTOTYPE, SOURCE" if cuda else "SOURCE"
    flags = "extra_cuda_cflags" if cuda else "extra_cflags"
    source += f'\nextension = load_inline("solution", {arguments}, functions=["solve"], {flags}=["-O3"])\n'
    return _python(outline, "from torch.utils.cpp_extension import load_inline", source, "extension.solve")


def _in_kernel_languages(outline: _Outline) -> Iterator[tuple[str, str]]:
    arguments = [
        Argument(each.name, TYPES[each.type].dtype if each.is_pointer else None, each.is_written)
        for each in outline.parameters
    ]
    # The one that comes with torch goes first.
    for language in sorted(all_languages(), key=lambda each: each.extra is not None):
        if language.starter and any(each.dtype for each in arguments):
            parts = language.starter(arguments)
            yield parts.file, _python(outline, parts.imports, parts.definitions, parts.function)


def _python(outline: _Outline, imports: str, definitions: str, function: str) -> str:
    parameters = outline.parameters
    mentioned = set(re.findall(r"(?<![\w.])\w+", " ".join(parameter.expression for parameter in parameters)))
    kept = [name for name in outline.init.names if name in mentioned and name not in outline.forward.names]

    def value(parameter: Parameter) -> str:
        expression = re.sub(r"(?<![\w.])model\b", "self", parameter.expression)
        return re.sub(
            r"(?<![\w.])\w+\b(?!=[^=])", lambda word: f"self._{word[0]}" if word[0] in kept else word[0], expression
        )

    outputs = [parameter for parameter in parameters if parameter.is_output]
    forward = ["        # Inputs keep the strides that get_inputs gave them."]
    forward += [f"        {parameter.name} = {value(parameter)}" for parameter in outputs]
    returned = ", ".join(output.name for output in outputs)
    if outline.backward and outputs:
        definitions += f"\n\n{_autograd_function(parameters, function)}"
        inputs = [value(parameter) for parameter in parameters if not parameter.is_output]
        forward.append(wrapped_call("return Kernels.apply", [f"[{returned}]", *inputs, "*self.parameters()"], " " * 8))
    else:
        forward.append(wrapped_call(function, [p.name if p.is_output else value(p) for p in parameters], " " * 8))
        forward += [f"        return {returned}"] if outputs else []
    return f"import torch\n{imports}\n{_IMPORT_MODEL}\n{definitions}\n\n{_model(outline, kept, forward)}"


def _autograd_function(parameters: list[Parameter], function: str) -> str:
    outputs = [parameter.name for parameter in parameters if parameter.is_output]
    inputs = [parameter for parameter in parameters if not parameter.is_output]
    saved = ", ".join([*(each.name for each in inputs if each.is_pointer), "*weights"])
    gradients = [f"torch.zeros_like({each.name})" if each.is_pointer else "None" for each in inputs]
    return f"""class Kernels(torch.autograd.Function):
    @staticmethod
    def forward({", ".join(["ctx", "outputs", *(each.name for each in inputs)])}, *weights):
        [{", ".join(outputs)}] = outputs
{wrapped_call(function, [each.name for each in parameters], " " * 8)}
        ctx.save_for_backward({saved})
        return {", ".join(outputs)}

    @staticmethod
    def backward(ctx, {", ".join(f"grad_{name}" for name in outputs)}):
        [{saved}] = ctx.saved_tensors
        # Your backward kernels. Return one gradient for each argument of forward.
        return {", ".join(["None", *gradients])}, *map(torch.zeros_like, weights)
"""


def _pytorch(outline: _Outline) -> str:
    forward = ["        # Compute the same, sooner.", f"        return super().forward({_forwarded(outline.forward)})"]
    return f"import torch\n{_IMPORT_MODEL}\n\n{_model(outline, [], forward)}"


def _model(outline: _Outline, kept: list[str], forward: list[str]) -> str:
    lines = ["class ModelNew(Model):"]
    if kept:
        lines += [
            f"    def __init__(self, {outline.init.spelled}):",
            f"        super().__init__({_forwarded(outline.init)})",
        ]
        lines += [*(f"        self._{name} = {name}" for name in kept), ""]
    return "\n".join(
        [*lines, f"    def forward({', '.join(filter(None, ('self', outline.forward.spelled)))}):", *forward, ""]
    )
