"""Arithmetic over a case's sizes, such as `2 * m * n * k`. It is evaluated in the server, so it is never `eval`."""

import ast
import operator
import warnings
from collections.abc import Callable, Mapping

from kerneljudge.judge.files import lookalike_in
from kerneljudge.judge.text import Text, say

Number = int | float

_LARGEST = 10**24
_OPERATORS: dict[type[ast.operator], Callable[[Number, Number], Number]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    # In floating point, so that a tower of powers overflows at once.
    ast.Pow: lambda base, exponent: pow(float(base), exponent),
    ast.LShift: lambda value, places: value * 2.0**places,
}


class FormulaError(Exception):
    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


def parse_expression(text: str) -> ast.expr:
    """Raises ValueError. Python's warnings about the text stay out of our log."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(error) from error


def evaluate(formula: str, names: Mapping[str, object]) -> Number:
    try:
        return evaluate_node(parse_expression(formula.strip()), names)
    except ValueError as error:
        cause = lookalike_in(formula)
        raise FormulaError(cause) if cause else _not_arithmetic() from error


def evaluate_node(node: ast.expr, names: Mapping[str, object]) -> Number:
    try:
        return _value(node, names)
    except (ArithmeticError, RecursionError) as error:
        raise FormulaError(say("it cannot be computed ($reason)", reason=error)) from error


def _value(node: ast.expr, names: Mapping[str, object]) -> Number:
    value: object
    match node:
        case ast.Constant(value=value):
            pass
        case ast.Name(id=name):
            if name not in names:
                raise FormulaError(say("$name is neither a size of the case nor a number in the reference", name=name))
            if not isinstance(value := names[name], int | float):
                raise FormulaError(say("$name is $value, which is no number", name=name, value=repr(value)[:80]))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(left, names), _value(right, names))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, *_] as arguments, keywords=[]):
            value = (min if name == "min" else max)(_value(argument, names) for argument in arguments)
        case _:
            raise _not_arithmetic()
    if not isinstance(value, int | float) or not abs(value) <= _LARGEST:
        raise _not_arithmetic()
    return value


def _not_arithmetic() -> FormulaError:
    return FormulaError(say("a formula has only sizes, numbers up to 1e24, + - * / // % **, min and max"))
