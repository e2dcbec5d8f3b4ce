"""The languages of the pages. One gettext catalogue holds the pages' own text and every package's `say` templates."""

from dataclasses import astuple
from string import Template

from markupsafe import Markup, escape

from kerneljudge.judge import translation
from kerneljudge.judge.translation import CATALOGUES

__all__ = ["CATALOGUES", "ENGLISH", "LANGUAGES", "Language", "choose_language"]


class Language(translation.Language):
    """Adds what templates need: contexts, plurals and markup."""

    def gettext(self, template: str, /, **values: object) -> Markup:
        return _fill(self.plain(template), values)

    def pgettext(self, context: str, template: str, /, **values: object) -> Markup:
        return _fill(self._translations.pgettext(context, template), values)

    def ngettext(self, one: str, many: str, n: int, /, **values: object) -> Markup:
        return _fill(self._translations.ngettext(one, many, n), {"n": f"{n:,}"} | values)


LANGUAGES = {code: Language(*astuple(language)) for code, language in translation.LANGUAGES.items()}
ENGLISH = LANGUAGES[translation.ENGLISH.code]


def choose_language(chosen: str | None, accepted: str) -> Language:
    """The reader's own choice, or else the first of ours in Accept-Language, which browsers send best first."""
    return LANGUAGES.get(chosen or "") or LANGUAGES[translation.first_known(accepted).code]


def _fill(template: str, values: dict[str, object]) -> Markup:
    return Markup(Template(escape(template)).substitute({name: escape(value) for name, value in values.items()}))
