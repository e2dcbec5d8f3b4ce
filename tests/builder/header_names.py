"""The names that a C++ header offers to those who include it."""

import re

from kerneljudge.judge.languages.cpp import code_of

_HIDDEN = r"^namespace (kerneljudge|detail|impl) \{.*?^\}  // namespace \1|^ (private|protected):.*?^\};"
_SCOPE = {"namespace", "class", "struct", "enum", "union", "extern"}
_LANGUAGE = """alignas auto bool char const constexpr decltype default delete double explicit float friend inline
int long noexcept operator override public short signed static std template typedef typename unsigned using void"""


def offered_names(header):
    """Macros, and every word outside bodies, parameters and template heads: so types, members and constants too."""
    public = code_of(re.sub(_HIDDEN, "", header, flags=re.MULTILINE | re.DOTALL)).replace("\\\n", " ")
    names = set(re.findall(r"# *define (\w+)", public))
    code = re.sub(r"^ *#.*|(std|kerneljudge)::\w+", "", public, flags=re.MULTILINE)
    parameters = set(re.findall(r"\b(?:typename|size_t|> class)(?:\.\.\.)? (\w+)(?= *[,>=])", code))
    hiding, opens_scope = [], False
    for token in re.findall(r"[A-Za-z_]\w*|[(){};]", code):
        if token in "({":
            hiding.append(token == "(" or not opens_scope)
        elif token in ")}":
            hiding.pop()
        elif token != ";" and not any(hiding):
            names.add(token)
        opens_scope = token in _SCOPE or (opens_scope and token not in "(){};")
    return {name for name in names - parameters - _SCOPE - set(_LANGUAGE.split()) if not name.endswith(("_", "_t"))}
