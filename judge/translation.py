"""The languages that sentences are told in. It needs only the standard library, so that a light client can have it."""

import inspect
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template

from kerneljudge.judge.text import Text

CATALOGUES = Path(__file__).parent.with_name("web") / "locale"

_STRING = r'((?:"(?:[^"\\\n]++|\\.)*+"\s*+)++)'
_ENTRY = re.compile(
    rf"^(?:msgctxt {_STRING})?msgid {_STRING}(?:msgid_plural {_STRING})?msgstr(?:\[0\])? {_STRING}", re.MULTILINE
)


@dataclass(frozen=True)
class Language:
    # As problems name their statements, and as the catalogue's file is called.
    code: str
    # For HTML's `lang`.
    tag: str
    name: str
    # What stands between two sentences.
    space: str

    @property
    def catalogue(self) -> Path:
        return CATALOGUES / f"{self.code}.po"

    @cached_property
    def _sentences(self) -> dict[str, str]:
        """Babel would read the file too, but it has 30 MB, and would add a quarter of a second to each command."""
        entries = _ENTRY.findall(self.catalogue.read_text("utf-8")) if self.code != ENGLISH.code else []
        return {_unquote(message): _unquote(told) for context, message, _, told in entries if not context}

    def tell(self, text: Text) -> str:
        """The template is translated before it is filled, so that users' words are never taken for ours."""
        values = text.values | {name: self.tell(part) for name, part in text.parts.items()}
        return Template(self.plain(text.template)).safe_substitute(values)

    def plain(self, message: str) -> str:
        # In a catalogue, the empty string stands for the header.
        return message and (self._sentences.get(message) or message)


ENGLISH = Language("en", "en", "English", " ")
LANGUAGES = {language.code: language for language in (ENGLISH, Language("zh", "zh-Hans", "中文", ""))}


def first_known(wishes: str) -> Language:
    """The first of ours in a list of wishes, such as Accept-Language's `zh-CN,en` or a locale's `zh_CN:en`."""
    codes = re.findall(r"(?:^|[,:])\s*([a-z]+)", wishes.lower())
    return next((LANGUAGES[code] for code in codes if code in LANGUAGES), ENGLISH)


def paragraphs(help: str | None) -> list[str]:
    """Help is translated a paragraph at a time, whatever its line breaks. One that starts with `\\b` keeps them."""
    parts = inspect.cleandoc(help or "").split("\n\n")
    return [part if part.startswith("\b") else " ".join(part.split()) for part in parts if part]


def _unquote(lines: str) -> str:
    """A catalogue's escapes are among JSON's."""
    return "".join(json.loads(line) for line in lines.split("\n") if line.strip())
