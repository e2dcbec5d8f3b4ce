"""Prepares a confined process for the kernel languages that a submission imports."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from kerneljudge.judge.languages import Language, triton


def prepare_languages(languages: Sequence[Language], scratch: Path) -> None:
    # The first setting holds, and a kernel language's goes before that of torch.compile.
    for language in sorted(languages, key=lambda each: not each.needs_gpu):
        for name, value in language.environment.items():
            os.environ.setdefault(name, value.format(scratch=scratch))
        for folder in language.caches:
            # A cache that the submission has spoilt only costs it time.
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                triton.relocate(scratch / folder)
