"""The light client: a wheel that the site packs from its own installed files, so it always fits the site's release.

Its files are the very ones of `kerneljudge`, under the same import name. They are installed in a folder of their own,
which a `.pth` file puts on the path. So no module belongs to both packages, and where both are installed the whole one
is used.
"""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import kerneljudge
from kerneljudge.judge.files import pack_zip

NAME = "kerneljudge_client"
FILENAME = f"{NAME}-{kerneljudge.__version__}-py3-none-any.whl"
# It holds only code that is the same on every site, and pip has no session. So it is as open as the style sheets.
ADDRESS = f"/static/client/{FILENAME}"
REQUIRES = ("click", "httpx", "msgspec", "polib", "pyyaml", "tomli-w")
# Below the package's root. tests/client/ runs every command of the light client with nothing else.
FILES = (
    *("__main__.py", "evaluation.py", "py.typed", "client/*.py", "cli/*.py", "web/locale/*.po"),
    *("judge/*.py", "judge/batch/*.py", "judge/validation/*.py"),
    *("judge/conventions/**/*.py", "judge/languages/**/*.py", "judge/problem/**/*.py"),
    *("problems/__init__.py", "problems/*/**/*.*"),
)

_ROOT = Path(kerneljudge.__file__).parent
# Rich depends on Pygments, which has 10 MB and which no command uses. So the wheel has its own copy of Rich, which
# only the commands see.
_CLI_INIT = "import sys\n\nsys.path.insert(0, __path__[0] + '/vendored')\n"


@cache
def wheel() -> bytes:
    files = {f"{NAME}/kerneljudge/{name}": content for name, content in _package()}
    files[f"{NAME}.pth"] = f"{NAME}\n".encode()
    info = f"{NAME}-{kerneljudge.__version__}.dist-info"
    files |= {f"{info}/{name}": text.encode() for name, text in _descriptions()}
    record = io.StringIO()
    rows = [(name, f"sha256={_hash(content)}", len(content)) for name, content in files.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    return pack_zip(files | {f"{info}/RECORD": record.getvalue().encode()})


def _package() -> Iterator[tuple[str, bytes]]:
    """A later file replaces an earlier one of its name."""
    for path in (path for pattern in FILES for path in _ROOT.glob(pattern)):
        if "__pycache__" not in path.parts:
            yield path.relative_to(_ROOT).as_posix(), path.read_bytes()
    for file in metadata.files("rich") or ():
        if file.suffix == ".py" or file.name == "LICENSE":
            yield f"cli/vendored/{file}", file.read_binary()
    yield "cli/__init__.py", _CLI_INIT.encode()
    stand_in = Path(__file__).with_name("stand_in.py").read_text("utf-8")
    yield "__init__.py", stand_in.replace("RELEASE", kerneljudge.__version__).encode()


def _descriptions() -> Iterator[tuple[str, str]]:
    whole = metadata.distribution("kerneljudge")
    needed = [each for each in whole.requires or () if re.split(r"[^\w-]", each)[0].lower() in REQUIRES]
    lines = (
        "Metadata-Version: 2.1",
        f"Name: {NAME.replace('_', '-')}",
        f"Version: {kerneljudge.__version__}",
        "Summary: The commands and the Python client that talk to a kerneljudge server",
        "License: MIT",
        f"Requires-Python: {whole.metadata['Requires-Python']}",
        *(f"Requires-Dist: {each}" for each in needed),
    )
    yield "METADATA", "".join(f"{line}\n" for line in lines)
    yield "WHEEL", "Wheel-Version: 1.0\nGenerator: kerneljudge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    for name in ("entry_points.txt", "licenses/LICENSE"):
        if text := whole.read_text(name):
            yield name, text


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
