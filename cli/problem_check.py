"""`kerneljudge problem check` and `kerneljudge problem import`, which run a problem's code in the sandbox."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console

from kerneljudge.cli.devices import DeviceName
from kerneljudge.cli.judge import WrongUsage, showing_progress
from kerneljudge.cli.problem_report import print_report
from kerneljudge.cli.report import plain
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.trusted import trusted_option
from kerneljudge.cli.words import word
from kerneljudge.judge.device import NoDeviceError
from kerneljudge.judge.engine import Judge
from kerneljudge.judge.files import FileError
from kerneljudge.judge.problem import ProblemError, library, load_problem
from kerneljudge.judge.problem.importing import import_problems
from kerneljudge.judge.problem.vetting import vet
from kerneljudge.judge.sandbox import SandboxError
from kerneljudge.judge.text import say
from kerneljudge.judge.validation import ValidationError, check_problem


class JudgeFault(click.ClickException):
    exit_code = 3


@click.command()
@click.argument("problems", metavar="PROBLEM...", nargs=-1)
@click.option("--library", "whole_library", is_flag=True, help="Check every problem of the library.")
@click.option("--device", type=DeviceName(), help="The default is the GPU, if there is one.")
@click.option(
    "--torch-compile", is_flag=True, help="Also time the reference under torch.compile, as a second baseline."
)
@trusted_option
@click.option("--json", "as_json", is_flag=True, help="Print each report as a JSON object on one line.")
def check(
    problems: tuple[str, ...], whole_library: bool, device: str | None, torch_compile: bool, as_json: bool
) -> None:
    """Check that problems are sound.

    Each PROBLEM is a library slug, a folder, a zip or a bare Python file.

    Exit status: 0 sound, 1 unsound, 2 wrong usage or an unreadable problem, 3 the judge's own fault.
    """
    if not problems and not whole_library:
        raise click.UsageError(tell(say("Name a problem, or give --library.")))
    sound = []
    with _exit_statuses():
        loaded = [*(vet(load_problem(where)) for where in problems), *(library() if whole_library else ())]
        with Judge(device) as judge:
            for problem in loaded:
                with showing_progress() as progress:
                    report = check_problem(judge, problem, progress=progress, torch_compile=torch_compile)
                sound.append(report.sound)
                if as_json:
                    click.echo(json.dumps(report.to_dict()))
                else:
                    print_report(report)
    if len(sound) > 1 and not as_json:
        click.echo(tell(say("$sound of $count are sound.", sound=sum(sound), count=len(sound))))
    sys.exit(0 if all(sound) else 1)


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--to",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Each problem gets a folder of its own in here.",
)
def import_(path: Path, to: Path) -> None:
    """Import problems from other collections.

    PATH is one problem, or a folder or a zip that holds many. They may be of KernelBench, GPUCodeForces, GPU MODE,
    LeetGPU, Tensara, SOL-ExecBench or FlashInfer-Bench.

    Exit status: 0 all were imported, 1 some failed, 2 none was imported.
    """
    with _exit_statuses():
        outcomes = import_problems(path, to)
    console = Console(soft_wrap=True)
    for outcome in outcomes:
        if outcome.folder:
            console.print(plain(" ".join([f"{outcome.source} -> {outcome.folder}", *map(tell, outcome.notes)])))
    failures = [outcome for outcome in outcomes if outcome.error]
    for failure in failures:
        console.print(plain(word("failed").capitalize(), "red"), plain(f"{failure.source}: {tell(failure.error)}"))
    console.print(plain(say("Imported $done of $count.", done=len(outcomes) - len(failures), count=len(outcomes))))
    if len(failures) == len(outcomes):
        sys.exit(WrongUsage.exit_code)
    console.print(plain(say("Next: kerneljudge problem check $pattern", pattern=to / "*")))
    sys.exit(1 if failures else 0)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    try:
        yield
    except (FileError, NoDeviceError, ProblemError) as error:
        raise WrongUsage(plain(error).plain) from error
    except (ValidationError, SandboxError) as error:
        raise JudgeFault(plain(error).plain) from error
