"""`python -m kerneljudge.web.catalogue` brings the catalogues up to date with the source, and lists what they lack."""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from string import Template

import tomli_w
from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

import kerneljudge
from kerneljudge.judge.translation import paragraphs
from kerneljudge.web.languages import ENGLISH, LANGUAGES, Language
from kerneljudge.web.rendering import TEMPLATES

PACKAGES = ("api", "cli", "client", "contest", "judge", "retired", "web", "worker")
# These put sentences into results, reports and jobs.
STORING = ("judge/**/*.py", "worker/*.py", "contest/dispatch/*.py", "contest/queue/*.py", "contest/*/intake.py")
STORED = Path(kerneljudge.__file__).parent / "retired" / "sentences.toml"

_COMMAND = re.compile(r"\w+\.(command|group)\(")


def extract() -> Catalog:
    found, root = Catalog(), Path(kerneljudge.__file__).parent
    for package in PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            for template in _said_in(path):
                found.add(template)
    for template in (*_help_texts(root / "cli"), *_stored()):
        found.add(template)
    for path in sorted(TEMPLATES.rglob("*.html")):
        messages = extract_from_file("jinja2.ext:babel_extract", path, options={"silent": "false"})
        for _line, message, _comments, context in messages:
            found.add(message, context=context)
    return found


def _said_in(path: Path) -> Iterator[str]:
    """Babel's own reader of Python misses a `say` among the values of another."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Call(func=ast.Name("say"), args=[ast.Constant(str(template))]):
                yield template
            case ast.Call(func=ast.Name("say")):
                raise ValueError(f"{path}:{node.lineno}: say() needs a literal, or it cannot be translated")
            case ast.Call(func=ast.Name("also_said"), args=templates):
                yield from map(ast.literal_eval, templates)


def _help_texts(folder: Path) -> Iterator[str]:
    """The docstrings of commands, and each `help=` and `prompt=`. From the source, since `web` may not import `cli`."""
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.keyword(arg="help" | "prompt", value=ast.Constant(str(text))):
                    yield from paragraphs(text)
                case ast.FunctionDef(decorator_list=marks) if any(_COMMAND.match(ast.unparse(each)) for each in marks):
                    yield from paragraphs(ast.get_docstring(node))


def _stored() -> list[str]:
    templates: list[str] = tomllib.loads(STORED.read_text("utf-8"))["sentences"]
    return templates


def remember(root: Path) -> None:
    """Add the sentences that this source can store, so that they stay translated when it no longer says them."""
    said = (each for pattern in STORING for path in root.glob(pattern) for each in _said_in(path))
    heading = "# What a released version may have stored. `python -m kerneljudge.web.catalogue --release` adds to it.\n"
    STORED.write_text(heading + tomli_w.dumps({"sentences": sorted({*_stored(), *said})}), "utf-8")


def read(language: Language) -> Catalog:
    with language.catalogue.open("rb") as file:
        return read_po(file)


def lacking(wanted: Catalog, catalogue: Catalog) -> Iterator[Message]:
    """What has no translation, or one whose `$names` are not those of the original."""
    for message in filter(lambda message: message.id, wanted):
        known = catalogue.get(message.id, message.context)
        translations = _forms(known.string) if known and not known.fuzzy else [""]
        names = set(Template(_forms(message.id)[-1]).get_identifiers())
        if not all(
            each and Template(each).is_valid() and set(Template(each).get_identifiers()) == names
            for each in translations
        ):
            yield message


def update(language: Language, wanted: Catalog) -> Catalog:
    catalogue = read(language)
    catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    for message in catalogue:
        # Babel takes "95% interval" for a printf format.
        message.flags.clear()
    with language.catalogue.open("wb") as file:
        write_po(file, catalogue, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    return catalogue


def _forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return list(text) if isinstance(text, tuple | list) else [text or ""]


def main() -> None:
    if sys.argv[1:] == ["--release"]:
        remember(Path(kerneljudge.__file__).parent)
    wanted = extract()
    missing = [
        f"{language.code}: {_forms(message.id)[0]}"
        for language in LANGUAGES.values()
        if language is not ENGLISH
        for message in lacking(wanted, update(language, wanted))
    ]
    print("\n".join(missing) or "Everything is translated.")
    sys.exit(bool(missing))


if __name__ == "__main__":
    main()
