"""`kerneljudge propose`"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, Refused, answer_as_json, server_option
from kerneljudge.cli.problem_transfer import POLL_SECONDS, read_problems
from kerneljudge.cli.proposal import print_proposal
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import plain
from kerneljudge.judge.files import FileError, read_file
from kerneljudge.judge.submission import Submission, SubmissionError
from kerneljudge.judge.text import say


@click.command("propose")
@click.argument("problem")
@click.argument("solution", required=False)
@click.option("--slug", help="Its name on the site. The default comes from its folder's or file's name.")
@click.option(
    "--attach",
    "attachments",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="A file to keep with it, such as the prompt. May be repeated.",
)
@click.option("--contest", type=slug_of, metavar="SLUG", help="The default is the running contest of contributions.")
@click.option("--no-contest", "standalone", is_flag=True, help="Count it in no contest.")
@click.option("--revise", type=int, metavar="ID", help="Replace the files of an earlier proposal.")
@click.option("--board", help="Where the check runs. The default is the site's first.")
@click.option("--wait/--no-wait", default=True, help="Follow it until it is checked, or only print its id.")
@answer_as_json
@server_option
def command(
    problem: str,
    solution: str | None,
    slug: str | None,
    attachments: tuple[Path, ...],
    contest: str | None,
    standalone: bool,
    revise: int | None,
    board: str | None,
    wait: bool,
    as_json: bool,
    server: str | None,
) -> None:
    """Propose PROBLEM to a server, with a SOLUTION of it.

    PROBLEM is a file, a zip or a folder, in any format that `problem import` takes. SOLUTION may be left out if the
    folder has one, as an entry of GPUCodeForces does.

    Exit status: 0 it waits for a review, 1 it failed its check, 2 refused or wrong usage, 3 the server's fault.
    """
    if revise is not None and (slug or contest or standalone):
        raise click.UsageError(tell(say("A revision keeps its slug and its contest.")))
    client = Client(server).signed_in()
    first, *others = read_problems(problem)
    if others:
        raise Refused(say("$path holds $count problems. Propose one at a time.", path=problem, count=len(others) + 1))
    files = [("problem", ("problem.zip", first.to_zip())), *_other_files(solution, attachments)]
    form = {"board": board} if board else {}
    if revise is None:
        asked = {"slug": slug or first.slug, "contest": contest, "standalone": "true" * standalone}
        form |= {name: value for name, value in asked.items() if value}
        proposal = client.call("POST", "contributions", data=form, files=files)
    else:
        proposal = client.call("PUT", "contributions", revise, data=form, files=files)
    if wait:
        proposal = _checked(client, proposal)
    if as_json:
        click.echo(json.dumps(proposal))
    elif wait:
        print_proposal(client, proposal)
    else:
        click.echo(proposal["id"])
    sys.exit(0 if proposal["state"] in ("checking", "in_review", "accepted") else 1)


def _other_files(solution: str | None, attachments: tuple[Path, ...]) -> list[tuple[str, tuple[str, bytes]]]:
    try:
        sources = [Submission.read(solution)] if solution else []
        attached = [("attachments", (path.name, read_file(path))) for path in attachments]
    except (SubmissionError, FileError) as error:
        raise Refused(error) from None
    return [*(("solution", (source.name, source.content)) for source in sources), *attached]


def _checked(client: Client, proposal: Any) -> Any:
    console, number, said = Console(stderr=True, soft_wrap=True), proposal["id"], None
    console.print(plain(say("Proposed: $page", page=f"{client.server}/contributions/{number}")))
    while proposal["state"] == "checking":
        job = proposal["version"]["check"] or proposal["solution"]
        if (line := job["notice"] or job["progress"]) and line != said:
            console.print(plain(said := line))
        time.sleep(POLL_SECONDS)
        proposal = client.call("GET", "contributions", number)
    return proposal
