"""A file that declares parameters is built and timed for each setting, and the best is then judged as usual."""

from kerneljudge.judge.controller.sweep.building import build_settings
from kerneljudge.judge.controller.sweep.running import run_settings

__all__ = ["build_settings", "run_settings"]
