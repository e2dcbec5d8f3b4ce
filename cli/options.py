"""The flags that make an `Options`, for every command that takes them."""

import ast
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import reduce, wraps
from typing import Any

import click

from kerneljudge.cli.speaking import tell
from kerneljudge.judge.options import Baseline, Dtype, OptionError, Options
from kerneljudge.judge.text import say

_FLAGS = (
    click.option(
        "--size",
        "sizes",
        multiple=True,
        metavar="NAME=VALUE",
        help="Set a global of the reference, such as batch_size=16 or shape=[64,32]. It can be repeated.",
    ),
    click.option("--shrink", is_flag=True, help="Halve the other sizes until the problem fits the device."),
    click.option(
        "--dtype",
        type=click.Choice([each.value for each in Dtype]),
        help="Cast the models and the floating-point inputs.",
    ),
    click.option(
        "--baseline",
        type=click.Choice([each.value for each in Baseline]),
        default=Baseline.EAGER.value,
        show_default=True,
        help="What the speedup is against: the reference as it is, or under torch.compile.",
    ),
    click.option("--own-kernel", is_flag=True, help="Reject a submission that runs no kernel of its own."),
    click.option("--harden", is_flag=True, help="Draw signed, rescaled and spiked inputs, on which shortcuts fail."),
    click.option(
        "--backward", is_flag=True, help="Also check and time the gradients of the inputs and the parameters."
    ),
    click.option(
        "--training", is_flag=True, help="Run the models in training mode, and check their running statistics."
    ),
)


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and hands the command one argument, `options`."""

    @wraps(command)
    def with_options(*arguments: Any, **named: Any) -> None:
        given = {each.name: named.pop(each.name) for each in fields(Options) if each.name in named}
        try:
            options = Options(sizes=_sizes(given.pop("sizes", ())), **given)
        except OptionError as error:
            raise click.BadParameter(tell(error), param_hint="'--size'") from error
        command(*arguments, options=options, **named)

    return reduce(lambda decorated, flag: flag(decorated), reversed(_FLAGS), with_options)


def _sizes(settings: Sequence[str]) -> dict[str, Any]:
    sizes: dict[str, object] = {}
    for setting in settings:
        name, _, value = (part.strip() for part in setting.partition("="))
        if not value:
            raise OptionError(say("Write $setting as NAME=VALUE, such as batch_size=16.", setting=f"{setting!r:.80}"))
        if name in sizes:
            raise OptionError(say("The size $name is given twice.", name=f"{name!r:.80}"))
        sizes[name] = _value(value)
    return sizes


def _value(text: str) -> object:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return text
