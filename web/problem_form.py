"""A problem as it is pasted or uploaded, by an organizer or by a contestant who proposes one."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import Depends, UploadFile

from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.problems import editing
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.judge.files import FileError, pack_zip, unpack_zip
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.problem.model import DATA_FOLDER, MANIFEST
from kerneljudge.judge.problem.searching import is_marker
from kerneljudge.judge.problem.uploads import TITLE_FILE, is_bare
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field, Lines, chosen_file
from kerneljudge.web.listings import text_of
from kerneljudge.web.visit import Visiting

EXAMPLE_REFERENCE = """\
import torch
from torch import nn

rows, columns = 1024, 4096


class Model(nn.Module):
    def forward(self, x):
        return x * torch.sigmoid(x)


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []
"""

TEXTS = ("reference", "statement_en", "statement_zh", "manifest")
DEFAULT_REFERENCE = "reference.py"

# The manifest is parsed only later, within a budget.
_TITLE_KEY = re.compile(r"""^[ \t]*\[?["']?title\b""", re.MULTILINE)
_REFERENCE_KEY = re.compile(r"""^[ \t]*reference[ \t]*=[ \t]*["']([^"'\n/]+\.py)["']""", re.MULTILINE)
_TABLE = re.compile(r"^[ \t]*\[", re.MULTILINE)


async def _absent_texts(visit: Visiting) -> Collection[str]:
    visit.viewer.require_user()
    return [name for name in TEXTS if name not in visit.request.state.form]


@dataclass
class ProblemForm:
    file: UploadFile | None = None
    title: Field[str] = ""
    reference: Field[Lines] = ""
    statement_en: Field[Lines] = ""
    statement_zh: Field[Lines] = ""
    manifest: Field[Lines] = ""
    # A field that was emptied removes its text. One that was not sent at all leaves it.
    absent: Annotated[Collection[str], Depends(_absent_texts)] = ()

    @classmethod
    def showing(cls, problem: Problem | None) -> "ProblemForm":
        if problem is None:
            return cls(reference=EXAMPLE_REFERENCE)
        texts = editing.texts_of(problem)
        return cls(None, "", *(texts[name] for name in TEXTS))

    def upload(self, earlier: Problem | None = None) -> Upload:
        """A chosen `.py` takes the place of the reference, and a zip that of the whole earlier version."""
        chosen, shown = chosen_file(self.file), self.showing(earlier)
        form = replace(self, **{name: getattr(shown, name) for name in self.absent if earlier})
        if chosen and not is_bare(chosen.filename, chosen.content):
            return form._completing(chosen, shown)
        known = earlier.reference if earlier else _module_name(chosen)
        named = _REFERENCE_KEY.search(form.manifest)
        name = named[1] if named else DEFAULT_REFERENCE if form.manifest.strip() else known
        replaced = (known, MANIFEST, *editing.STATEMENTS)
        files = {path: content for path, content in (earlier.files if earlier else {}).items() if path not in replaced}
        files |= form._files() | {name: chosen.content if chosen else form.reference.encode()}
        return form._packed(files, name)

    def _completing(self, chosen: Upload, shown: "ProblemForm") -> Upload:
        """What was typed beside a zip goes into it."""
        typed = dict(self._files().items() - shown._files().items())
        filename = PureWindowsPath(chosen.filename).name
        packed = filename.lower().endswith(".zip")
        if not (typed or self.title.strip()) or not (packed or filename.endswith((".py", ".json"))):
            return chosen
        try:
            files = unpack_zip(chosen.content) if packed else {filename: chosen.content}
        except FileError as error:
            raise Invalid(error.text) from error
        for name in typed:
            if name in files or name.replace(".en.", ".") in files:
                raise Invalid(say("The zip has its own $file. Empty that field, or take it out of the zip.", file=name))
        markers = (name for name in files if is_marker(PureWindowsPath(name).name) or name.endswith(".json"))
        if MANIFEST not in files | typed and any(not name.startswith(f"{DATA_FOLDER}/") for name in markers):
            title = {TITLE_FILE: self.title.encode()} if self.title.strip() else {}
            return Upload(filename="problem.zip", content=pack_zip(files | typed | title))
        modules = [name for name in files if name.endswith(".py") and "/" not in name]
        return self._packed(files | typed, modules[0] if len(modules) == 1 else DEFAULT_REFERENCE)

    def _files(self) -> dict[str, bytes]:
        texts = {"statement.en.md": self.statement_en, "statement.zh.md": self.statement_zh, MANIFEST: self.manifest}
        return {name: text.encode() for name, text in texts.items() if text.strip()}

    def _packed(self, files: dict[str, bytes], reference: str) -> Upload:
        if title := self.title.strip():
            manifest = files.get(MANIFEST, f"reference = {_quoted(reference)}".encode())
            files = files | {MANIFEST: manifest + _title_after(text_of(manifest), title).encode()}
        return Upload(filename="problem.zip", content=pack_zip(files))


Authored = Annotated[ProblemForm, Depends()]


def _module_name(chosen: Upload | None) -> str:
    """An upload keeps its name, because a solution may import the reference by it."""
    stem = PureWindowsPath(chosen.filename).stem if chosen else ""
    return f"{stem}.py" if re.fullmatch(r"\w[\w -]{0,60}", stem) else DEFAULT_REFERENCE


def _title_after(manifest: str, title: str) -> str:
    """It goes at the end, so that an error names the line that was typed. After a table, only a table can."""
    if not _TITLE_KEY.search(manifest):
        return f"\n\n[title]\nen = {_quoted(title)}\n" if _TABLE.search(manifest) else f"\ntitle = {_quoted(title)}\n"
    if title not in manifest and _quoted(title) not in manifest:
        raise Invalid(say("problem.toml has another title. Empty the field Title, or change it there."))
    return ""


def _quoted(text: str) -> str:
    # A JSON string is a TOML string too.
    return json.dumps(text, ensure_ascii=False)
