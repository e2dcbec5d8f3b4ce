"""`kerneljudge problem`"""

import json
from pathlib import Path

import click
from rich.console import Console

from kerneljudge import IS_LIGHT
from kerneljudge.cli.client import Client, Refused, server_option
from kerneljudge.cli.main import stand_in
from kerneljudge.cli.problem_report import LOG_LINES as LOG_LINES
from kerneljudge.cli.problem_transfer import get, upload
from kerneljudge.cli.report import plain
from kerneljudge.cli.speaking import language, tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import table_of
from kerneljudge.judge.files import FileError, read_file
from kerneljudge.judge.problem import Difficulty, ProblemError, library
from kerneljudge.judge.problem.authoring import write_draft
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.scaffold import new_problem
from kerneljudge.judge.text import say

if IS_LIGHT:
    check, import_ = stand_in("check"), stand_in("import")
else:
    from kerneljudge.cli.problem_check import check, import_


@click.group("problem", commands=[get, upload, check, import_])
def command() -> None:
    """List, fetch, write, check, import and upload problems."""


@command.command("list")
@click.option("--remote", is_flag=True, help="Those of the server that you have logged in to.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@server_option
def list_library(as_json: bool, remote: bool = False, server: str | None = None) -> None:
    """The problems that come with kerneljudge, or a server's."""
    if remote or server:
        _list_remote(Client(server), as_json)
        return
    problems = sorted(library(), key=lambda problem: list(Difficulty).index(problem.difficulty or Difficulty.HARD))
    if as_json:
        fields = ("slug", "title", "titles", "difficulty", "precision", "tags", "version")
        click.echo(json.dumps([{name: getattr(problem, name) for name in fields} for problem in problems]))
        return
    table = table_of(say("Slug"), say("Title"), say("Difficulty"), say("Precision"), say("Tags"))
    table.columns[0].no_wrap = True
    for problem in problems:
        title, difficulty = problem.title_in(language().code), word(problem.difficulty or "")
        table.add_row(problem.slug, title, difficulty, problem.precision, ", ".join(problem.tags))
    Console().print(table)


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--from",
    "reference",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your Python file with Model, get_inputs and get_init_inputs. Without it you get a small example.",
)
def new(folder: Path, reference: Path | None) -> None:
    """Start a problem in FOLDER."""
    try:
        write_draft(new_problem(slugify(folder.resolve().name), read_file(reference) if reference else None), folder)
    except (FileError, ProblemError) as error:
        raise Refused(plain(error).plain) from error
    click.echo(
        tell(
            say(
                "Wrote $folder. Edit problem.toml and the statements, then run: kerneljudge problem check $folder/",
                folder=folder,
            )
        )
    )


def _list_remote(client: Client, as_json: bool) -> None:
    problems = client.listed("problems")
    if as_json:
        click.echo(json.dumps(problems))
        return
    table = table_of(say("Slug"), say("Title"), say("Difficulty"), say("Solvers"), "")
    table.columns[0].no_wrap = True
    for each in problems:
        title = each["titles"].get(language().code, each["title"])
        state = (each["mark"] or "") if each["public"] else "hidden"
        table.add_row(*map(plain, (each["slug"], title, word(each["difficulty"] or ""), each["solvers"], word(state))))
    Console().print(table)
