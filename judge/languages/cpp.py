"""C++, in a file of its own or through `load_inline`."""

import re

from kerneljudge.judge.languages import Language

CPP = Language(
    name="C++", main_suffix=".cpp", compiled_suffixes=(".cpp", ".cc", ".cxx"), other_suffixes=(".c", ".h", ".hpp")
)
LANGUAGES = (CPP,)

_COMMENT_OR_STRING = re.compile(r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'""")


def code_of(text: str) -> str:
    """Without its comments and strings, which would mislead a search. Each line keeps its number."""
    return _COMMENT_OR_STRING.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
