"""The flag of the local commands for hosts that cannot confine code."""

import click

from kerneljudge.judge.sandbox import trusting_code


def _trust(context: click.Context, _option: click.Parameter, given: bool) -> None:
    if given:
        context.with_resource(trusting_code())


trusted_option = click.option(
    "--trusted",
    is_flag=True,
    expose_value=False,
    callback=_trust,
    help="Run the code unconfined, with all your rights. For files that you trust, on a host that cannot confine code.",
)
