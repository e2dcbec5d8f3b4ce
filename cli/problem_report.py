"""The check of a problem, written for a terminal."""

from rich.console import Console
from rich.text import Text

from kerneljudge.cli.speaking import language, tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import duration, plain
from kerneljudge.judge.problem.findings import Finding
from kerneljudge.judge.text import say
from kerneljudge.judge.translation import ENGLISH
from kerneljudge.judge.validation.report import ProblemReport, SolutionReport

LOG_LINES = 20


def print_report(report: ProblemReport) -> None:
    console = Console(soft_wrap=True)
    if not report.sound:
        for line in report.log.strip().splitlines()[-LOG_LINES:]:
            console.print(plain(f"│ {line}", "dim"))
    version = tell(say("version $number", number=report.version))
    about = plain(f"{report.problem} · {version} · {report.board} · {report.seconds:.1f} s", "dim")
    outcome = plain(say("Sound"), "bold green") if report.sound else plain(say("Refused"), "bold red")
    console.print(Text.assemble(outcome, "  ", about))
    for finding in report.refusals:
        console.print(_finding(say("Refused"), "red", finding))
    for solution in report.solutions:
        if solution.verdict is solution.expected:
            console.print(plain(f"  {solution.path}: {_outcome(solution)}"))
    for case, time_us in report.compiled_reference_us.items():
        console.print(plain(f"  {_in_case('torch.compile', case)}: {duration(time_us)}"))
    for finding in report.warnings:
        console.print(_finding(say("Warning"), "yellow", finding))


def _finding(label: object, colour: str, finding: Finding) -> Text:
    return Text.assemble("  ", plain(f"{_in_case(label, finding.case)}: ", colour), plain(finding.text))


def _in_case(label: object, case: str | None) -> str:
    return tell(say("$label (case $case)", label=label, case=case) if case else label)


def _outcome(solution: SolutionReport) -> str:
    # English has the name of the solution's folder.
    verdict = solution.verdict if language() is ENGLISH else word(solution.expected)
    if solution.speedup is None:
        return tell(say("$verdict, as expected", verdict=verdict))
    return tell(
        say(
            "$verdict, $time, $speedup× the reference",
            verdict=verdict,
            time=duration(solution.time_us),
            speedup=f"{solution.speedup:.2f}",
        )
    )
