"""What the builder leaves among a build's files, for the loader."""

from dataclasses import dataclass, field

from kerneljudge.judge.conventions import Convention, convention_named, convention_of
from kerneljudge.judge.device import Device
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import Text

SOURCE_FOLDER = "submission"
MANIFEST_FILE = "built/manifest.json"
SUPPORT_FILE = "built/support.so"


def library_file(digest: str) -> str:
    return f"built/{digest}.so"


@dataclass(frozen=True)
class Refusal:
    verdict: Verdict
    text: Text


@dataclass(frozen=True, kw_only=True)
class BuildManifest:
    main: str
    device: Device
    # Names under which the problem's module can be imported.
    reference_names: tuple[str, ...]
    entry: tuple[str, ...] = ()
    # By digest of the request. None: its library is there.
    outcomes: dict[str, Refusal | None] = field(default_factory=dict)
    # None in a build of an earlier release.
    convention: str | None = None

    @property
    def calling_convention(self) -> Convention:
        return convention_named(self.convention) if self.convention else convention_of(self.main, {})
