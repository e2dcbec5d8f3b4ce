"""A batch's verdicts and summary, as a terminal shows them."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kerneljudge.cli.writing import duration, plain, verdict_text
from kerneljudge.judge.batch.summary import DOUBTS, Summary
from kerneljudge.judge.result import Flag, Result, Verdict
from kerneljudge.judge.text import say

VERDICT_WIDTH = max(map(len, Verdict))


def verdict_line(result: Result, number: int, count: int, submission: str, problem: str | None) -> Text:
    verdict = verdict_text(result.verdict)
    verdict.align("left", VERDICT_WIDTH)
    speedup = f"{result.speedup:.2f}×" if result.speedup else ""
    line = Text.assemble(
        (f"{number:>{len(str(count))}}/{count}  ", "dim"),
        verdict,
        f" {speedup:>7} {duration(result.time_us):>10}  ",
        plain(submission),
    )
    if problem:
        line.append("  ").append(plain(say("for $problem", problem=problem), "dim"))
    if result.verdict is not Verdict.ACCEPTED:
        why = " ".join(plain(sentence).plain for sentence in result.explanation) or result.message
        line.append(plain("\n    " + " ".join(why.split())[:300], "dim"))
    elif doubts := [flag for flag in DOUBTS if flag in result.flags]:
        line.append("  " + " ".join(doubts), "yellow")
    return line


def print_summary(summary: Summary) -> None:
    console = Console()
    console.print("", _table(summary), sep="\n")
    if count := summary.flagged.get(Flag.WEAK_PROBLEM):
        text = say("Accepted on a weak problem, where a shortcut can pass: $count. Use --harden.", count=count)
        console.print(plain(text, "yellow"), soft_wrap=True)
    if count := summary.flagged.get(Flag.NO_OWN_KERNEL):
        text = say("Accepted with no kernel of their own: $count. Use --own-kernel to refuse them.", count=count)
        console.print(plain(text, "yellow"), soft_wrap=True)
    if len(summary.pass_at_k) == 1 and summary.submissions > summary.problems:
        text = say("pass@k needs k samples of every problem, and some problem has only one.")
        console.print(plain(text, "dim"), soft_wrap=True)


def _table(summary: Summary) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    table.add_column(style="bold", justify="right")
    table.add_column(style="dim")

    def row(name: object, figure: object, note: object = "") -> None:
        table.add_row(plain(name), str(figure), plain(note))

    def share(name: str, value: float, unflagged: float, note: object) -> None:
        row(name, f"{value:.1%}", note)
        if unflagged != value:
            table.add_row("", Text(f"{unflagged:.1%}", "yellow"), plain(say("if flagged answers count as failures")))

    verdicts = ", ".join(f"{count} {verdict_text(verdict)}" for verdict, count in summary.verdicts.items())
    row(say("Submissions"), summary.submissions, verdicts)
    if summary.unpaired_submissions:
        row(say("Not judged"), summary.unpaired_submissions, say("no single problem fits their names"))
    unanswered = say("$count more have no submission, and do not count", count=summary.unanswered_problems)
    row(say("Problems"), summary.problems, unanswered if summary.unanswered_problems else "")
    for p, value in summary.fast_p.items():
        note = say("right, with a speedup above $p", p=p) if float(p) else say("the answer is right")
        share(f"fast_{p}", value, summary.unflagged_fast_p[p], note)
    for k, value in summary.pass_at_k.items():
        meaning = say("at least one of $k samples is right", k=k) if k != "1" else ""
        share(f"pass@{k}", value, summary.unflagged_pass_at_k[k], meaning)
    if speedup := summary.geometric_mean_speedup:
        row(say("Speedup"), f"{speedup:.2f}×", say("geometric mean of the accepted"))
    return table
