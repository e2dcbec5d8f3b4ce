"""The check of a problem, written for a terminal."""

from rich.console import Console
from rich.text import Text

from kerneljudge.cli.writing import duration, plain
from kerneljudge.judge.problem.findings import Finding
from kerneljudge.judge.validation.report import ProblemReport, SolutionReport

LOG_LINES = 20


def print_report(report: ProblemReport) -> None:
    console = Console(soft_wrap=True)
    if not report.sound:
        for line in report.log.strip().splitlines()[-LOG_LINES:]:
            console.print(plain(f"│ {line}", "dim"))
    about = plain(f"{report.problem} · version {report.version} · {report.board} · {report.seconds:.1f} s", "dim")
    console.print(Text.assemble(("Sound", "bold green") if report.sound else ("Refused", "bold red"), "  ", about))
    for finding in report.refusals:
        console.print(_finding("Refused", "red", finding))
    for solution in report.solutions:
        if solution.verdict is solution.expected:
            console.print(plain(f"  {solution.path}: {_outcome(solution)}"))
    for case, time_us in report.compiled_reference_us.items():
        console.print(plain(f"  torch.compile (case {case}): {duration(time_us)}"))
    for finding in report.warnings:
        console.print(_finding("Warning", "yellow", finding))


def _finding(label: str, colour: str, finding: Finding) -> Text:
    where = f" (case {finding.case})" if finding.case else ""
    return Text.assemble("  ", plain(f"{label}{where}: ", colour), plain(finding))


def _outcome(solution: SolutionReport) -> str:
    if solution.speedup is None:
        return f"{solution.verdict}, as expected"
    return f"{solution.verdict}, {duration(solution.time_us)}, {solution.speedup:.2f}× the reference"
