"""`kerneljudge problem get` and `kerneljudge problem upload`"""

import shlex
import sys
import time
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from kerneljudge.cli.arguments import slug_of
from kerneljudge.cli.client import Client, Refused, server_option
from kerneljudge.cli.problem_report import print_report
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.writing import plain
from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.files import FileError, unpack_zip, write_folder
from kerneljudge.judge.problem import Problem, ProblemError, library, load_problem
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.uploads import problems_at
from kerneljudge.judge.problem.vetting import vet
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.report import ProblemReport

POLL_SECONDS = 0.5


@click.command()
@click.argument("slug", type=slug_of)
@click.option("--to", type=click.Path(file_okay=False, path_type=Path), metavar="FOLDER", help="[default: ./SLUG]")
@click.option("--library", "from_library", is_flag=True, help="From the problems that come with kerneljudge.")
@server_option
def get(slug: str, to: Path | None, from_library: bool, server: str | None) -> None:
    """Fetch a problem, with starter code.

    The folder has the statements, the reference and the public cases, and `kerneljudge judge` takes it. No file that
    is already there is replaced.
    """
    folder = to or Path(slugify(slug))
    try:
        files = _from_library(slug) if from_library else _from_server(Client(server), slug)
        there = {name: (folder / name).read_bytes() for name in files if (folder / name).exists()}
        write_folder(folder, {name: content for name, content in files.items() if name not in there})
    except (FileError, OSError) as error:
        raise Refused(plain(error).plain) from None
    console = Console(soft_wrap=True)
    if kept := [name for name, content in there.items() if content != files[name]]:
        console.print(
            plain(say("These differ from the problem's, and were left alone: $names", names=", ".join(kept)), "yellow")
        )
    place, starter = shlex.quote(f"{folder}/"), shlex.quote(str(folder / "starters/pytorch.py"))
    console.print(plain(say("Wrote $folder. Start from a file in its starters/, then:", folder=place)))
    console.print(plain(f"  kerneljudge judge {place} {starter}\n  kerneljudge submit {slug} {starter}"))


def _from_library(slug: str) -> dict[str, bytes]:
    if problem := next((each for each in library() if each.slug == slug), None):
        return practice_files(problem)
    raise Refused(say("The library has no problem $slug. `kerneljudge problem list` shows it.", slug=slug))


def _from_server(client: Client, slug: str) -> dict[str, bytes]:
    with client.naming_problem(slug):
        return unpack_zip(client.download("problems", slug, "zip"))


@click.command()
@click.argument("problems", metavar="PROBLEM...", nargs=-1, required=True)
@click.option("--slug", help="For one problem. The default comes from its folder's or file's name.")
@click.option("--publish", is_flag=True, help="Show it to everyone once it has passed. Not for a contest's problem.")
@click.option("--update", is_flag=True, help="Where the slug is taken, judge with this from now on, as a new version.")
@click.option("--allow-weak", is_flag=True, help="Use it even if a cheap trick would pass. Its results will say so.")
@click.option("--board", help="Where the check runs. The default is the site's first.")
@server_option
def upload(
    problems: tuple[str, ...],
    slug: str | None,
    publish: bool,
    update: bool,
    board: str | None,
    server: str | None,
    allow_weak: bool = False,
) -> None:
    """Send problems to a server (organizers).

    Each PROBLEM is a file, a zip or a folder, in any format that `problem import` takes. A worker of the server checks
    it.

    Exit status: 0 all are sound or allowed, 1 one is not, 2 refused or wrong usage, 3 the server's fault.
    """
    found = [problem for where in problems for problem in read_problems(where)]
    if slug and len(found) > 1:
        raise click.UsageError(tell(say("--slug is for one problem.")))
    client = Client(server).signed_in()
    wanted: dict[str, Problem] = {}
    for problem in found:
        if wanted.setdefault(slug or problem.slug, problem) is not problem:
            raise Refused(
                say("Two of these would have the slug $slug. Send one of them with --slug.", slug=problem.slug)
            )
    # All is looked at before anything is sent, so that a refusal leaves nothing half done.
    stored = {each["slug"] for each in client.listed("problems")}
    in_use = {name: _version_in_use(client, name) for name in wanted if name in stored}
    for name, version in in_use.items():
        if version and version["digest"] != wanted[name].version and not update:
            raise Refused(
                say("There is a problem $slug already. Give --update for a new version of it, or --slug.", slug=name)
            )
    sent = [_send(client, name, problem, in_use.get(name), board) for name, problem in wanted.items()]
    checked, used = [], []
    for version in sent:
        checked.append(_checked(client, version))
        used.append(_put_to_use(client, checked[-1], publish, allow_weak))
    if len(used) > 1:
        sound = sum(version["state"] == "sound" for version in checked)
        weak = say("Weak, and in use anyway: $count.", count=sum(used) - sound) if sum(used) > sound else None
        click.echo(tell(say("$sound of $count are sound.", sound=sound, count=len(used)), weak))
    sys.exit(0 if all(used) else 1)


def read_problems(where: str) -> list[Problem]:
    try:
        # A folder goes before a problem of the library with its name, which the server has anyway.
        return list(map(vet, problems_at(Path(where)) if Path(where).exists() else [load_problem(where)]))
    except ProblemError as error:
        raise Refused(plain(f"{where}: {tell(error)}").plain) from None


def _version_in_use(client: Client, slug: str) -> Any:
    return next((each for each in client.listed("problems", slug, "versions") if each["current"]), None)


def _send(client: Client, slug: str, problem: Problem, in_use: Any, board: str | None) -> Any:
    if in_use and in_use["digest"] == problem.version:
        return in_use
    form = {"slug": slug} | ({"board": board} if board else {})
    return client.call("POST", "problems", data=form, files={"file": ("problem.zip", problem.to_zip())})


def _checked(client: Client, version: Any) -> Any:
    console, said = Console(stderr=True, soft_wrap=True), None
    while version["state"] == "checking":
        notice = version["check"]["notice"]
        if (line := tell(notice or say("Checking $slug", slug=version["slug"]))) != said:
            console.print(plain(said := line))
        time.sleep(POLL_SECONDS)
        version = client.call("GET", "problems", version["slug"], "versions", version["number"])
    return version


def _put_to_use(client: Client, version: Any, publish: bool, allow_weak: bool) -> bool:
    console, slug = Console(soft_wrap=True), version["slug"]
    if report := version["report"] and ProblemReport.from_dict(version["report"]):
        print_report(report)
    elif version["check_failure"]:
        console.print(
            plain(say("$slug could not be checked: $reason", slug=slug, reason=tell(version["check_failure"])), "red")
        )
    weak = bool(report and report.only_weak)
    if weak and not (allow_weak or version["current"]):
        console.print(" ", plain(say("To use it anyway, give --allow-weak.")))
        return False
    if version["state"] != "sound" and not weak:
        return False
    if not version["current"]:
        client.call("POST", "problems", slug, "versions", version["number"], "use", params={"allow_weak": weak})
    if publish:
        client.call("PATCH", "problems", slug, json={"published": True})
    problem, page = client.call("GET", "problems", slug), f"{client.server}/manage/problems/{slug}"
    seen_by = say("everyone") if problem["public"] else say("organizers only")
    in_use = say(
        "Version $number is in use, and seen by $whom: $page", number=version["number"], whom=seen_by, page=page
    )
    console.print(" ", plain(in_use))
    if outdated := problem["outdated"]:
        warning = say(
            "It judges differently. Submissions that are on no leaderboard now: $count. That page offers the rejudge.",
            count=outdated["submissions"],
        )
        console.print(" ", plain(warning, "yellow"))
    return True
