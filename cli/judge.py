"""`kerneljudge judge`"""

import contextlib
import json
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from rich.console import Console

from kerneljudge.cli.arguments import swapped
from kerneljudge.cli.batch import BatchProgress, report_batch, warn
from kerneljudge.cli.devices import DeviceName, device_for, devices_for_batch
from kerneljudge.cli.options import job_options
from kerneljudge.cli.report import EXIT_STATUS, exit_status, plain, print_result
from kerneljudge.cli.speaking import Failure, tell
from kerneljudge.cli.trusted import trusted_option
from kerneljudge.cli.tuning import save_listings
from kerneljudge.judge import (
    Judge,
    Mode,
    NoDeviceError,
    Options,
    Problem,
    ProblemError,
    Result,
    Submission,
    SubmissionError,
    Verdict,
    feedback,
    load_problem,
    with_options,
)
from kerneljudge.judge.batch import Pairing, find_pairs, holds_problems, holds_samples, samples_of
from kerneljudge.judge.batch.journal import Journal
from kerneljudge.judge.batch.running import judge_batch
from kerneljudge.judge.controller.sharing import MOST_JOBS_AT_ONCE
from kerneljudge.judge.engine import MAX_TIME_LIMIT, Progress
from kerneljudge.judge.problem.loading import problem_path
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.baseline import with_compiled_baseline

Adjust = Callable[[Problem], Problem]


class WrongUsage(Failure):
    exit_code = 2


@contextlib.contextmanager
def _owning_faults() -> Iterator[None]:
    """Python would exit with 1, which says that the submission was rejected."""
    try:
        yield
    except (click.ClickException, BrokenPipeError):
        raise
    except Exception:
        traceback.print_exc()
        sys.exit(EXIT_STATUS[Verdict.JUDGE_ERROR])


@click.command("judge")
@click.argument("problem")
@click.argument("submission", required=False)
@click.option(
    "--device",
    type=DeviceName(),
    help="The default is the GPU, and for a batch every GPU. With none, it is emulated for CUDA and Triton, and cpu "
    "for the rest.",
)
@click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.RANKED.value,
    show_default=True,
    help="test checks the public cases, benchmark times them, profile explains the time, ranked does all cases.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0, MAX_TIME_LIMIT, min_open=True),
    metavar="SECONDS",
    help="For all of the submission's run, but not its build. The default is the problem's.",
)
@click.option(
    "--listings",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="In profile mode, save each kernel's PTX and SASS there.",
)
@click.option(
    "--torch-compile",
    is_flag=True,
    help="After an accepted, timed verdict, also time the reference under torch.compile.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, MOST_JOBS_AT_ONCE),
    metavar="N",
    help="In a batch, how many untimed jobs may share a device. The default is up to 8, by cores and memory.",
)
@click.option(
    "--resume/--no-resume",
    default=None,
    help="Keep a batch's earlier verdicts for files that have not changed. By default only an unfinished batch does.",
)
@job_options
@trusted_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object; for a batch, one a line.")
@click.option("--feedback", "as_feedback", is_flag=True, help="Print the result as a short text for a language model.")
@_owning_faults()
def command(
    problem: str,
    submission: str | None,
    device: str | None,
    mode: str,
    time_limit: float | None,
    listings: Path | None,
    as_json: bool,
    torch_compile: bool = False,
    options: Options | None = None,
    as_feedback: bool = False,
    jobs: int | None = None,
    resume: bool | None = None,
) -> None:
    """Judge SUBMISSION on this machine.

    PROBLEM is a library slug, a problem folder, or a Python file with Model, get_inputs and get_init_inputs.
    SUBMISSION is a .py file with ModelNew, a .cu or .cpp file, a zip or a folder.

    For a batch, PROBLEM is a folder of problems and SUBMISSION a folder of submissions, paired by name. Leave
    SUBMISSION out if one folder holds both. One problem and a folder of its samples are a batch too.

    Exit status: 0 accepted, 1 rejected, 2 wrong usage or a faulty problem, 3 the judge's own fault.
    """
    if time_limit is not None and math.isnan(time_limit):
        raise click.BadParameter(tell(say("nan is not a number of seconds.")), param_hint="'--time-limit'")

    def adjust(loaded: Problem) -> Problem:
        return with_options(loaded, options or Options())

    try:
        pairing = _batch_of(problem, submission)
        if listings and (pairing or mode != Mode.PROFILE):
            raise WrongUsage(say("--listings needs --mode profile, and one submission."))
        if torch_compile and pairing:
            raise WrongUsage(say("--torch-compile needs one submission, not a batch."))
        if pairing:
            devices = devices_for_batch(device, warn)
            folders = [bytes(Path(folder).resolve()) for folder in (problem, submission or problem)]
            journal = Journal.in_cache(folders, mode, time_limit, options, resume=resume)
            progress = BatchProgress()
            verdicts = judge_batch(
                pairing.pairs,
                devices,
                mode=mode,
                time_limit=time_limit,
                adjust=adjust,
                jobs=jobs,
                journal=journal,
                progress=progress,
            )
            with contextlib.closing(verdicts), progress.over(verdicts) as shown:
                sys.exit(report_batch(pairing, shown, as_json=as_json, with_feedback=as_feedback))
        assert submission is not None
        result = _judge_one(problem, submission, device, mode, time_limit, torch_compile, adjust)
    except ProblemError as error:
        advice = swapped("judge", problem, submission) if submission and Path(problem).is_file() else None
        raise WrongUsage(error, advice) from error
    except (NoDeviceError, SubmissionError) as error:
        raise WrongUsage(error) from error
    if as_json:
        click.echo(json.dumps(result.to_dict() | ({"feedback": feedback(result)} if as_feedback else {})))
    elif as_feedback:
        click.echo(feedback(result))
    else:
        print_result(result)
    if listings and result.profile:
        try:
            save_listings(result.profile, listings)
        except OSError as error:
            raise WrongUsage(
                say("The listings cannot be saved in $folder: $reason.", folder=listings, reason=error.strerror)
            ) from error
    sys.exit(exit_status(result))


def _judge_one(
    where: str,
    submission: str,
    device: str | None,
    mode: str,
    time_limit: float | None,
    torch_compile: bool,
    adjust: Adjust,
) -> Result:
    with showing_progress() as progress, Judge(device_for(device, submission)) as judge:
        problem = adjust(load_problem(where))
        result = judge.judge(problem, Submission.read(submission), mode=mode, time_limit=time_limit, progress=progress)
        return with_compiled_baseline(judge, problem, result, progress) if torch_compile else result


def _batch_of(problem: str, submission: str | None) -> Pairing | None:
    """None for one submission."""
    where = Path(problem)
    if (
        submission is None
        or holds_problems(where)
        or (where.is_dir() and where.resolve() == Path(submission).resolve())
    ):
        return _pairing(problem, submission)
    if not holds_samples(Path(submission)):
        return None
    # So that a fault in it is told once, and not for each sample.
    load_problem(problem)
    return samples_of(problem_path(problem), Path(submission))


def _pairing(problems: str, submissions: str | None) -> Pairing:
    if not Path(problems).is_dir():
        raise click.UsageError(tell(say("Missing argument 'SUBMISSION'. Only a folder of pairs needs none.")))
    if submissions and not Path(submissions).exists():
        raise WrongUsage(say("There is no file or folder $path.", path=submissions))
    pairing = find_pairs(Path(problems), Path(submissions) if submissions else None)
    if not pairing.pairs:
        reasons = (f"{each.submission}: {tell(each.reason)}" for each in pairing.unpaired[:1])
        raise WrongUsage(say("No submission in $folder goes with a problem.", folder=submissions or problems), *reasons)
    return pairing


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    """On standard error: a spinner in a terminal, and a line for each step elsewhere."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda text: console.print(plain(text), soft_wrap=True)
        return
    # Seldom, since drawing shares this process with the `cpu` board's clock.
    with console.status(tell(say("Loading PyTorch")), refresh_per_second=4) as status:
        yield lambda text: status.update(plain(text))
