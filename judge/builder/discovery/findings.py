"""What passes between the controller and the dry run. All that comes back was within the reach of contestant code."""

from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from kerneljudge.judge.problem.model import Case

TASK_FILE = "finder/task.msgpack"
FINDINGS_FILE = "findings.json"
MAX_EXTENSIONS = 32


@dataclass(frozen=True, kw_only=True)
class DryRun:
    reference_file: str
    reference_source: bytes
    case: Case
    # The other public ones. Contestant code never meets a hidden case on a builder.
    further_cases: tuple[Case, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BadSyntax:
    file: Annotated[str, msgspec.Meta(max_length=300)]
    line: Annotated[int, msgspec.Meta(ge=0, le=1 << 30)]
    message: Annotated[str, msgspec.Meta(max_length=300)]


@dataclass(kw_only=True)
class Findings:
    requests: list[str] = field(default_factory=list)
    bad_syntax: BadSyntax | None = None
    imported: bool = False
    # The digest of a failed build that the file did not survive.
    fatal: str | None = None
