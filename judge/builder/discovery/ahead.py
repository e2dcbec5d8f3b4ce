"""Runs in a sandbox with no GPU, and calls a submission so that Triton and the like compile into their caches.

A kernel that it misses, or fails on, is compiled by the player, which also reports any error.
"""

import os
import traceback
from pathlib import Path

import msgspec

from kerneljudge.judge.builder.discovery.dry_run import Unbuilt, call_without_data
from kerneljudge.judge.builder.discovery.findings import TASK_FILE, DryRun
from kerneljudge.judge.runtime.device_runtime import imitate_board
from kerneljudge.judge.runtime.loading.loader import read_manifest, run_main_file, submitted_languages
from kerneljudge.judge.runtime.reference import apply_case, load_reference


def compile_ahead() -> None:
    try:
        _call_each_case(Path.cwd())
    except BaseException:
        traceback.print_exc()
    finally:
        # Threads that the file started must not keep the process alive.
        os._exit(0)


def _call_each_case(scratch: Path) -> None:
    manifest = read_manifest(scratch)
    task = msgspec.msgpack.decode((scratch / TASK_FILE).read_bytes(), type=DryRun)
    reference = load_reference(task.reference_file, task.reference_source)
    apply_case(reference, task.case)
    os.environ["TORCH_COMPILE_DISABLE"] = "1"
    assert manifest.device.capability
    with imitate_board(manifest.device):
        for language in submitted_languages(scratch):
            if language.compile_only and not language.is_missing:
                language.compile_only(manifest.device.capability)
        model_class = run_main_file(scratch, manifest, reference, lambda _, name: Unbuilt(name))
        for case in (task.case, *task.further_cases):
            apply_case(reference, case)
            try:
                call_without_data(model_class, reference, forward=True)
            except Exception:
                traceback.print_exc()
