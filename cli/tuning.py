"""A profile and a sweep, written for a terminal."""

import re
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.cli.writing import duration, plain, table_of, verdict_text
from kerneljudge.judge.result import KernelProfile, Profile, Sweep
from kerneljudge.judge.text import say

REASON_LETTERS = 200


def sweep_parts(sweep: Sweep) -> Iterator[RenderableType]:
    table = table_of()
    for name in sweep.parameters:
        table.add_column(plain(name), justify="right")
    table.add_column(plain(say("Verdict")))
    for heading in (say("Time"), say("Speedup"), say("95% interval")):
        table.add_column(plain(heading), justify="right")
    for row in sweep.rows:
        table.add_row(
            *map(plain, row.setting.values()),
            verdict_text(row.verdict) if row.verdict else plain(say("not tried"), "yellow"),
            duration(row.time_us),
            f"{row.speedup:.2f}×" if row.speedup else "",
            _interval(*row.speedup_interval) if row.speedup_interval else "",
            style="bold" if row.setting == sweep.chosen else None,
        )
    yield plain(
        say("The verdict above is that of $setting, judged again after this sweep:", setting=_setting(sweep.chosen))
    )
    yield table
    for row in (row for row in sweep.rows if row.explanation and row.setting != sweep.chosen):
        reason = tell(*row.explanation)
        yield plain(f"{_setting(row.setting)}: {reason[:REASON_LETTERS]}", "dim")


def profile_parts(profile: Profile) -> Iterator[RenderableType]:
    yield plain(say("Profile of one call in the case $case, not ranked (* is your own code):", case=profile.case))
    table = table_of()
    table.add_column(plain(say("Kernel")), overflow="fold")
    for heading in (say("Launches"), say("Time"), say("Share")):
        table.add_column(plain(heading), justify="right", no_wrap=True)
    total = sum(kernel.time_us for kernel in profile.kernels) or 1.0
    for kernel in profile.kernels:
        name = plain(kernel.short_name + " *" * kernel.own)
        table.add_row(name, f"{kernel.launches:g}", duration(kernel.time_us), f"{kernel.time_us / total:.0%}")
    yield table
    for kernel in (kernel for kernel in profile.kernels if kernel.own and kernel.block):
        yield from ("", plain(kernel.short_name, "bold"), _details(kernel))
    if any(kernel.ptx or kernel.sass for kernel in profile.kernels):
        yield from ("", plain(say("--listings FOLDER saves the PTX and SASS."), "dim"))


def save_listings(profile: Profile, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, kernel in enumerate(profile.kernels, 1):
        name = re.sub(r"\W+", "_", kernel.short_name, flags=re.ASCII)[:100]
        for suffix, listing in (("ptx", kernel.ptx), ("sass", kernel.sass)):
            if listing:
                (folder / f"{number}-{name}.{suffix}").write_text(listing, "utf-8")


def _interval(low: float, high: float) -> Text:
    return plain(say("$low to $high", low=f"{low:.2f}", high=f"{high:.2f}"))


def _setting(setting: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in setting.items())


def _details(kernel: KernelProfile) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    grid, block = ("×".join(map(str, each)) for each in (kernel.grid, kernel.block))
    table.add_row(plain(say("Launch")), plain(say("$grid blocks of $block", grid=grid, block=block)))
    if kernel.registers is not None:
        table.add_row(plain(say("Registers")), str(kernel.registers))
    if kernel.spill_store_bytes is not None:
        spills = say(
            "$stored B stored, $loaded B loaded", stored=kernel.spill_store_bytes, loaded=kernel.spill_load_bytes
        )
        table.add_row(plain(say("Spills")), plain(spills, "red") if kernel.spill_store_bytes else plain(say("none")))
    if kernel.stack_bytes:
        table.add_row(plain(say("Stack")), f"{kernel.stack_bytes} B")
    if kernel.shared_bytes is not None:
        table.add_row(plain(say("Shared memory")), f"{kernel.shared_bytes:,} B")
    if kernel.occupancy is not None:
        share, limit = f"{kernel.occupancy:.0%}", word(str(kernel.occupancy_limit))
        limited = say("$share, limited by $limit", share=share, limit=limit)
        table.add_row(plain(say("Occupancy")), plain(limited if kernel.occupancy < 1 else share))
    for metric in kernel.metrics:
        table.add_row(plain(metric.name), plain(f"{metric.value:,.2f} {metric.unit}"))
    return table
