"""Nsight Compute's main figures for a submission's own kernels."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from kerneljudge.judge.platforms.cuda.profiling.tools import find_tool, homes_of
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.profiling.reruns import Reruns
from kerneljudge.judge.result import Metric
from kerneljudge.judge.text import Text, say

MOST_LAUNCHES = 16
_SECTIONS = ("SpeedOfLight", "MemoryWorkloadAnalysis", "ComputeWorkloadAnalysis", "Occupancy")
_FIGURES = (
    "Compute (SM) Throughput",
    "Memory Throughput",
    "DRAM Throughput",
    "L1/TEX Hit Rate",
    "L2 Hit Rate",
    "Executed Ipc Active",
    "Theoretical Occupancy",
    "Achieved Occupancy",
)


@dataclass(frozen=True)
class Counters:
    # Of each kernel's first launch.
    by_symbol: dict[str, tuple[Metric, ...]] = field(default_factory=dict)
    absence: Text | None = None


def read_counters(reruns: Reruns, case: Case, symbols: Sequence[str]) -> Counters:
    if not (ncu := find_tool("ncu")):
        return Counters(absence=say("Nsight Compute is not installed on this judge, so its figures are missing."))
    if not reruns.can_run_tools:
        return Counters(absence=say("Nsight Compute needs namespaces or KERNELJUDGE_OWN_CONTAINER on this judge."))
    options = [
        # The clocks belong to whoever runs the machine, and to the jobs that follow.
        *("--clock-control", "none", "--profile-from-start", "off", "--target-processes", "application-only"),
        *("--kernel-name-base", "mangled", "--kernel-name", f"regex:^({'|'.join(symbols)})$"),
        *("--launch-count", str(MOST_LAUNCHES), *(part for name in _SECTIONS for part in ("--section", name))),
        *("--csv", "--print-units", "base", "--print-kernel-base", "mangled"),
    ]
    reruns.progress(say("Reading the counters with Nsight Compute"))
    log = reruns.under_tool(ncu, options, case, calls=2, environment={}, readable=homes_of(ncu))
    if figures := parse_figures(log):
        return Counters(figures)
    if "ERR_NVGPUCTRPERM" in log:
        return Counters(absence=say("This GPU's driver keeps its counters from Nsight Compute: ERR_NVGPUCTRPERM."))
    error = next((line for line in log.splitlines() if line.startswith("==ERROR==")), "")
    return Counters(absence=say("Nsight Compute gave no figures. $error", error=error[:300]))


def parse_figures(log: str) -> dict[str, tuple[Metric, ...]]:
    found: dict[str, dict[str, Metric]] = {}
    try:
        rows = list(csv.DictReader((line for line in log.splitlines() if line.startswith('"')), restval=""))
    except csv.Error:
        return {}
    for row in rows:
        try:
            symbol, name, unit = row["Kernel Name"], row["Metric Name"], row["Metric Unit"]
            value = float(row["Metric Value"].replace(",", ""))
        except (KeyError, ValueError):
            continue
        # "Memory Throughput" comes twice: as a share of the peak, and then in bytes.
        if name in _FIGURES and math.isfinite(value):
            found.setdefault(symbol, {}).setdefault(name, Metric(name=name, value=value, unit=unit[:20]))
    return {symbol: tuple(each[name] for name in _FIGURES if name in each) for symbol, each in found.items()}
