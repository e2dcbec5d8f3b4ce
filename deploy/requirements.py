"""Print what the server image installs: every dependency but torch and Triton, which only workers import."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
print(*(each for each in project["dependencies"] if not re.match(r"(torch|triton)\b", each)), sep="\n")
