"""A result, written for a terminal."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from kerneljudge.cli.speaking import tell
from kerneljudge.cli.tuning import profile_parts, sweep_parts
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import duration, plain, table_of, verdict_text
from kerneljudge.judge.result import CaseResult, Result, Throughput, Verdict
from kerneljudge.judge.text import say

__all__ = ["EXIT_STATUS", "REJECTED", "duration", "exit_status", "plain", "print_result"]

EXIT_STATUS = {Verdict.ACCEPTED: 0, Verdict.PROBLEM_ERROR: 2, Verdict.JUDGE_ERROR: 3}
REJECTED = 1
LOG_LINES = 40


def exit_status(result: Result) -> int:
    return EXIT_STATUS.get(result.verdict, REJECTED)


def print_result(result: Result, console: Console | None = None) -> None:
    console = console or Console()
    if log := _log(result):
        console.print(log, soft_wrap=True)
    console.print(_headline(result))
    console.print(Padding(Group(*_body(result)), (0, 2), expand=False))


def message_of(result: Result) -> str:
    whole = " ".join(map(str, result.explanation)) == result.message
    return tell(*result.explanation) if whole else result.message


def _headline(result: Result) -> Text:
    colour = "green" if result.verdict is Verdict.ACCEPTED else "red" if exit_status(result) == REJECTED else "yellow"
    about = (result.problem, result.environment.get("device"), result.mode and word(result.mode))
    name = word(result.verdict).capitalize()
    return Text.assemble((name, f"bold {colour}"), "  ", plain(" · ".join(filter(None, about)), "dim"))


def _log(result: Result) -> Text | None:
    lines = result.log.strip().splitlines()
    if len(lines) > LOG_LINES:
        half = LOG_LINES // 2
        gap = tell(say("[$count more lines: --json gives all]", count=len(lines) - LOG_LINES))
        lines = [*lines[:half], gap, *lines[-half:]]
    return plain("".join(f"│ {line}\n" for line in lines), "dim") if lines else None


def _body(result: Result) -> list[RenderableType]:
    parts: list[RenderableType] = [plain(message_of(result))]
    # Only `judge` on a whole problem gives these: the API has removed them.
    parts += [plain(text) for case in result.cases if case.hidden for text in case.explanation]
    if (figures := _figures(result)).row_count:
        parts += ["", figures]
    if len(result.cases) > 1:
        parts += ["", _cases(result.cases)]
    if result.sweep:
        parts += ["", *sweep_parts(result.sweep)]
    if result.profile:
        parts += ["", *profile_parts(result.profile)]
    if notes := (*result.notes, *(result.profile.notes if result.profile else ())):
        parts += ["", *(Text.assemble(plain(say("Note: "), "yellow"), plain(note)) for note in notes)]
    return parts


def _figures(result: Result) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    table.add_column(style="bold", justify="right")
    table.add_column(style="dim")
    for row in _figure_rows(result):
        table.add_row(*map(plain, row))
    return table


def _figure_rows(result: Result) -> Iterator[tuple[object, object, object]]:
    timed = [case for case in result.cases if case.time_us]
    only = timed[0] if len(timed) == 1 else None
    if result.speedup and result.speedup_interval:
        low, high = result.speedup_interval
        interval = say("95% interval $low to $high", low=f"{low:.2f}", high=f"{high:.2f}")
        yield say("Speedup"), f"{result.speedup:.2f}×", interval
    if result.time_us:
        yield say("Your time"), duration(result.time_us), _time_remark(only, len(timed))
        yield say("Reference time"), duration(result.reference_time_us), ""
    if only and only.compiled_reference_time_us:
        yield "torch.compile", duration(only.compiled_reference_time_us), say("the reference, compiled; not ranked")
    if only and only.throughput:
        yield say("Throughput"), f"{_bandwidth(only.throughput)} GB/s", _rates(only.throughput)
    if result.max_abs_error is not None:
        yield say("Max error"), f"{result.max_abs_error:.2e}", say("against the reference")
        yield say("Mean error"), f"{result.mean_abs_error:.2e}", ""
    if result.accuracy is not None:
        truths = {case.truth for case in result.cases if case.truth}
        against = say("against $truth", truth=tell(say(" and ")).join(map(word, sorted(truths)))) if truths else ""
        yield say("Accuracy"), say("$number digits", number=f"{result.accuracy:.2f}"), against
        if close := [case.allclose for case in result.cases if case.allclose is not None]:
            yield "allclose", word("yes" if all(close) else "no"), "rtol = atol = 1e-5"


def _time_remark(only: CaseResult | None, count: int) -> str:
    if not only:
        return tell(say("geometric mean of $count cases", count=count))
    remarks = [say("median of $count calls", count=len(only.samples_us))] if only.samples_us else []
    if only.wall_time_us:
        remarks.append(say("$time back to back, not ranked", time=duration(only.wall_time_us)))
    return "; ".join(map(tell, remarks))


def _bandwidth(rates: Throughput) -> str:
    return format(rates.gigabytes_per_second, ",.0f" if rates.gigabytes_per_second >= 10 else ".2f")


def _rates(rates: Throughput) -> str:
    remarks = [f"{rates.teraflops:.3g} TFLOP/s"] if rates.teraflops else []
    if rates.speed_of_light:
        share, bound = f"{rates.speed_of_light:.0%}", word(str(rates.bound))
        remarks.append(tell(say("$share of the speed of light, $bound bound", share=share, bound=bound)))
    return "; ".join(remarks)


def _cases(cases: tuple[CaseResult, ...]) -> Table:
    table = table_of(say("Case"), say("Verdict"))
    compiled = any(case.compiled_reference_time_us for case in cases)
    times = say("Time"), say("Reference"), *["torch.compile"] * compiled
    for heading in (*times, say("Speedup"), "GB/s", say("Max error")):
        table.add_column(plain(heading), justify="right")
    for case in cases:
        table.add_row(
            plain(say("$case (hidden)", case=case.name) if case.hidden else case.name),
            verdict_text(case.verdict),
            duration(case.time_us),
            duration(case.reference_time_us),
            *[duration(case.compiled_reference_time_us)] * compiled,
            f"{case.speedup:.2f}×" if case.speedup else "",
            _bandwidth(case.throughput) if case.throughput else "",
            "" if case.max_abs_error is None else f"{case.max_abs_error:.1e}",
        )
    return table
