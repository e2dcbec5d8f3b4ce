"""The languages that sentences are told in. One gettext catalogue for each serves the pages and the commands."""

import inspect
import io
import re
from dataclasses import dataclass
from functools import cached_property
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from string import Template

import polib

from kerneljudge.judge.text import Text

CATALOGUES = Path(__file__).parent.with_name("web") / "locale"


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
    def _translations(self) -> NullTranslations:
        """Compiled in memory, so that no build step can leave a stale copy. Babel is too large for the light client."""
        if self.code == ENGLISH.code:
            return NullTranslations()
        return GNUTranslations(io.BytesIO(polib.pofile(str(self.catalogue), encoding="utf-8").to_binary()))

    def tell(self, text: Text) -> str:
        """The template is translated before it is filled, so that users' words are never taken for ours."""
        values = text.values | {name: self.tell(part) for name, part in text.parts.items()}
        return Template(self.plain(text.template)).safe_substitute(values)

    def plain(self, message: str) -> str:
        # To gettext, the empty string means the catalogue's header.
        return message and self._translations.gettext(message)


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
