"""Starter code for a plain .cu or .cpp file."""

from kerneljudge.judge.conventions.formatting import wrapped_call
from kerneljudge.judge.conventions.solve.wrapper import GENERIC_HEADER, GENERIC_PARAMETERS, headers_of
from kerneljudge.judge.problem.entry import Parameter, parse_entry
from kerneljudge.judge.problem.model import Problem


def plain_starter(problem: Problem, *, cuda: bool) -> str:
    parameters = parse_entry(problem.entry)
    declared = [f"{parameter.spelled_type(cuda=cuda)} {parameter.name}" for parameter in parameters]
    meanings = [_meaning(parameter) for parameter in parameters] or [
        "inputs: the arguments of Model.forward. Write to those that it writes to.",
        "weights: Model's parameters, then its buffers",
        "outputs: what Model.forward returns",
        "",
        *GENERIC_HEADER.partition("// ")[2].splitlines(),
    ]
    lines = [f"#include <{header}>" for header in headers_of(parameters, cuda=cuda)]
    declared = declared or list(GENERIC_PARAMETERS)
    if cuda and parameters:
        lines += ["", wrapped_call("__global__ void kernel", declared) + " {", "  // Your kernel.", "}"]
        body = wrapped_call("kernel<<<1, 256>>>", [parameter.name for parameter in parameters], "  ") + ";"
    else:
        body = "  // Launch your kernels." if cuda else "  // Your code. OpenMP is on."
    lines += ["", f"// Tensors are contiguous, in {'device' if cuda else 'host'} memory."]
    lines += [f"//   {' '.join(meaning.splitlines())}".rstrip() for meaning in meanings]
    lines += [wrapped_call("void solve", declared) + " {", body, "}", ""]
    return "\n".join(lines)


def cutlass_starter(problem: Problem) -> str:
    start = (
        "// Without NDEBUG, CUTLASS's assertions slow its kernels down.\n// flags: -DNDEBUG\n"
        "#include <cute/tensor.hpp>\n#include <cutlass/cutlass.h>\n"
    )
    return start + plain_starter(problem, cuda=True)


def _meaning(parameter: Parameter) -> str:
    role = " (output)" if parameter.is_output else " (to be updated)" if parameter.is_inout else ""
    if parameter.expression == parameter.name:
        return f"{parameter.name}: Model's argument of that name{role}"
    return f"{parameter.name} = {parameter.expression}{role}"
