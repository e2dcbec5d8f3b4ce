"""What a submission runs, seen in reruns: confined runs of their own, after the verdict.

A rerun has no referee. It builds the model, draws inputs and calls `forward`, under torch's profiler, Nsight
Compute or compute-sanitizer. The submission's own process reports what happened, so the controller bounds all that it
reads, and no number from here becomes a score.
"""

from kerneljudge.judge.profiling.profiler import profiler_for, with_profile
from kerneljudge.judge.profiling.reruns import Reruns

__all__ = ["Reruns", "profiler_for", "with_profile"]
