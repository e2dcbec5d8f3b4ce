"""The fleet benchmark subclasses the worker, so a change inside the worker can break it."""

import subprocess
import sys
from pathlib import Path

from tests import needs

ROOT = Path(__file__).parents[2]


def test_a_small_fleet_does_each_job_of_a_contest_once():
    needs.postgres_folder()
    needs.program("redis-server")
    # The target is so low that it only bounds the wait.
    options = "--contest --workers 3 --builders 1 --jobs 6 --job-seconds 0 --target 0.02"
    command = [sys.executable, "-m", "bench.queue_cost", "fleet", *options.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 workers built, ran and stored 6 of 6 jobs" in done.stdout
