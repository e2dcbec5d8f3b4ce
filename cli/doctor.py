"""`kerneljudge doctor`"""

import sys

import click
import msgspec
from rich.console import Console
from rich.table import Table

from kerneljudge.cli.devices import DeviceName
from kerneljudge.cli.judge import WrongUsage, showing_progress
from kerneljudge.cli.report import plain
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.trusted import trusted_option
from kerneljudge.cli.words import word
from kerneljudge.judge.backends.doctor import Check, Status, examine
from kerneljudge.judge.device import Device, NoDeviceError, find_devices
from kerneljudge.judge.sandbox.layers import is_trusting
from kerneljudge.judge.text import say

STYLES = {Status.OK: "green", Status.ABSENT: "yellow", Status.FAILED: "bold red"}


@click.command("doctor")
@click.option("--device", type=DeviceName(), help="Test only the clocks of this kind.")
@click.option(
    "--docker-image",
    envvar="KERNELJUDGE_DOCKER_IMAGE",
    metavar="IMAGE",
    help="Try the Docker sandbox, with this image.",
)
@trusted_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as one JSON object.")
def command(device: str | None, docker_image: str | None, as_json: bool) -> None:
    """Try each protection and each device's clock on this host, and say what holds.

    Exit status: 0 this host is fit to judge, 1 something failed, 2 wrong usage.
    """
    devices = _devices(device)
    with showing_progress() as progress:
        checks = list(examine(devices, docker_image=docker_image, progress=progress))
    fit = all(check.status is not Status.FAILED for check in checks)
    if as_json:
        click.echo(msgspec.json.encode({"fit": fit, "checks": list(map(_as_json, checks)), "devices": devices}))
    else:
        _print(checks, fit)
    sys.exit(0 if fit else 1)


def _as_json(check: Check) -> dict[str, str]:
    return {"group": check.group, "name": check.name, "status": check.status, "detail": check.detail}


def _devices(kind: str | None) -> list[Device]:
    try:
        return find_devices(kind)
    except NoDeviceError as error:
        raise WrongUsage(error) from error


def _print(checks: list[Check], fit: bool) -> None:
    table = Table.grid(padding=(0, 2))
    group = None
    for check in checks:
        heading = "" if check.group == group else word(check.group).capitalize()
        status = plain(word(check.status), STYLES[check.status])
        table.add_row(plain(heading, "bold"), plain(word(check.name)), status, plain(tell(*check.sentences)))
        group = check.group
    console = Console()
    console.print(table)
    if is_trusting():
        verdicts = say("This host is not fit to judge trusted code."), say("This host is fit to judge trusted code.")
    else:
        verdicts = say("This host is not fit to judge."), say("This host is fit to judge.")
    console.print("", plain(verdicts[fit], "bold"), sep="\n")
