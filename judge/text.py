"""Sentences for people, kept as template and values so that they can be translated when they are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from string import Template


@dataclass(frozen=True)
class Text:
    text: str
    template: str
    values: dict[str, str] = field(default_factory=dict)
    # Those of the values that are sentences themselves.
    parts: "dict[str, Text]" = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text

    def refilled(self, values: Mapping[str, object]) -> "Text":
        strings = {name: encodable(str(value)) for name, value in values.items()}
        parts = {name: value for name, value in values.items() if isinstance(value, Text)}
        return Text(Template(self.template).substitute(strings), self.template, strings, parts)


def encodable(text: str) -> str:
    """A lone surrogate, as from a file name that is not UTF-8, can be neither printed nor sent."""
    return text.encode(errors="backslashreplace").decode()


def say(template: str, /, **values: object) -> Text:
    """Fill the `$names` of a template. Pass a literal: the translation catalogue is extracted from these calls."""
    return Text("", template).refilled(values)


def also_said(*templates: str) -> tuple[str, ...]:
    """Have the catalogue keep templates that people read though no `say` here makes them. Pass literals."""
    return templates
