"""Laying out starter code."""

import textwrap


def wrapped_call(function: str, arguments: list[str], indent: str = "") -> str:
    short = f"{indent}{function}({', '.join(arguments)})"
    if len(short) <= 100:
        return short
    lines = textwrap.wrap(", ".join(argument.replace(" ", "\0") for argument in arguments), 90, break_long_words=False)
    return f"{indent}{function}(\n" + "\n".join(f"{indent}    {line}" for line in lines).replace("\0", " ") + ")"
