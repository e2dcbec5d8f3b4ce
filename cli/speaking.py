"""The command line speaks the locale's language: its own sentences, its help, and the words that click adds."""

import os
import re
from itertools import product
from typing import Any
from unicodedata import east_asian_width

import click
import msgspec

from kerneljudge.judge.text import Text, also_said
from kerneljudge.judge.translation import ENGLISH, Language, first_known, paragraphs

LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")

CLICK_WORDS = also_said(
    "Usage:",
    "Options",
    "Commands",
    "Show this message and exit.",
    "Show the version and exit.",
    "Confirm the action without prompting.",
    "default: {default}",
    "required",
    "Aborted!",
    "Error: {message}",
    "Try '{command} {option}' for help.",
    "Missing command.",
    "Missing argument",
    "Missing option",
    "No such command {name!r}.",
    "No such option {name!r}.",
    "No such option: {name}",
    "Did you mean {possibility}?",
    "(Did you mean one of: {possibilities}?)",
    "Got unexpected extra argument ({args})",
    "Got unexpected extra arguments ({args})",
    "Option {name!r} does not take a value.",
    "Option {name!r} requires an argument.",
    "Invalid value: {message}",
    "Invalid value for {param_hint}: {message}",
    "Choose from:\n\t{choices}",
    "{value!r} is not one of {choices}.",
    "{value!r} is not a valid {number_type}.",
    "{value} is not in the range {range}.",
    "{name} {filename!r} does not exist.",
    "{name} {filename!r} is a file.",
    "{name} {filename!r} is a directory.",
    "{name} {filename!r} is not readable.",
    "Repeat for confirmation",
    "Error: The two entered values do not match.",
    "Error: invalid input",
)

# A line may end after any Chinese character, but no line starts with a closing mark.
_WORD = re.compile(r"\s*[（“「]*(?:[⺀-鿿]|[^\s⺀-鿿（“「，；：？！）”]+|\S)[，。、；：？！）”」]*")
_click_wrap_text = click.formatting.wrap_text


def language() -> Language:
    """The first variable that is set decides, as in gettext."""
    return first_known(next(filter(None, map(os.environ.get, LOCALE_VARIABLES)), ""))


def tell(*sentences: object) -> str:
    """Each is a `say(...)`, an error that holds one, or one as the API sends it. Anything else is left as it is."""
    return language().space.join(_told(sentence) for sentence in sentences if sentence is not None)


def _told(sentence: object) -> str:
    if isinstance(sentence, BaseException):
        sentence = next(
            (each for each in (getattr(sentence, "text", 0), *sentence.args) if type(each) is Text), sentence
        )
    if isinstance(sentence, dict):
        sentence = msgspec.convert(sentence, Text)
    return language().tell(sentence) if isinstance(sentence, Text) else str(sentence)


class Failure(click.ClickException):
    """Ends a command with sentences, which are told as by `tell`."""

    def __init__(self, message: object, *more: object) -> None:
        super().__init__(tell(message, *more))


def translate_help(command: click.Command) -> None:
    for each, name in product((command, *command.params), ("help", "prompt")):
        if english := vars(each).setdefault(f"english_{name}", getattr(each, name, None)):
            vars(each)[name] = "\n\n".join(map(language().plain, paragraphs(english)))
    # The whole first sentence, which click would cut short.
    command.short_help = re.split(r"(?<=\.)\s|(?<=。)|\n", command.help or "")[0]
    for subcommand in getattr(command, "commands", {}).values():
        translate_help(subcommand)


def translate_click() -> None:
    """Click asks gettext, which reads only compiled catalogues. And it takes every character to be one column wide."""
    if language() is ENGLISH:
        return
    for module in (click.core, click.decorators, click.exceptions, click.formatting, click.parser, click.termui):
        vars(module).update(_=_gettext, ngettext=_ngettext)
    vars(click.types).update(_=_gettext, ngettext=_ngettext)
    vars(click.formatting).update(wrap_text=_wrap_text)


def _gettext(message: str) -> str:
    return language().plain(message)


def _ngettext(one: str, many: str, n: int) -> str:
    return language().plain(one if n == 1 else many)


def _wrap_text(text: str, width: int = 78, initial_indent: str = "", **options: Any) -> str:
    if text.isascii():
        return _click_wrap_text(text, width, initial_indent, **options)
    lines = []
    for paragraph in text.split("\n\n"):
        for line in paragraph.removeprefix("\b\n").split("\n"):
            lines.append(initial_indent)
            for word in _WORD.findall(line):
                if lines[-1].strip() and _columns(lines[-1] + word) > width and not paragraph.startswith("\b"):
                    lines.append(initial_indent + word.lstrip())
                else:
                    lines[-1] += word
        lines.append("")
    return "\n".join(lines[:-1])


def _columns(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text)
