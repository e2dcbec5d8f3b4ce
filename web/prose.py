"""Untrusted Markdown with $TeX$, as HTML with MathML."""

import re
import unicodedata
from collections.abc import Sequence

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.dollarmath.index import math_block_dollar

from kerneljudge.contest.budget import LimitedProcess, OverBudget
from kerneljudge.web import formulas
from kerneljudge.web.formulas import MAX_FORMULA_LETTERS
from kerneljudge.web.listings import colour
from kerneljudge.web.rendered import rendered

# A paragraph or a table's cell is three.
MAX_BLOCK_TOKENS = 50_000
MAX_HTML_LETTERS = 8 << 20

_HTML = "a blockquote br code div em h2 h3 h4 h5 h6 hr img li ol p pre s span strong table tbody td th thead tr ul"
# The space tells a displayed formula from an escaped bracket.
_BRACKETED = re.compile(r"\\\((?P<inline>.+?)\\\)|\\\[\s(?P<displayed>.+?)\\\]", re.DOTALL)
_DOLLAR_BLOCK = re.compile(r"\$\$(?:[^$]|\$(?!\$))*+\$\$+[^\S\n]*$", re.MULTILINE)
_PICTURE_DATA = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_PICTURE_NUMBER = re.compile(r"(?<=;base64,)picture\d+")

_cleaner = nh3.Cleaner(
    tags={*_HTML.split(), *formulas.TAGS},
    attributes=dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES)
    | {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}, "div": {"class"}, "span": {"class"}},
    set_tag_attribute_values={"pre": {"tabindex": "0", "class": "code"}},
    url_schemes={"http", "https", "mailto", "data"},
    link_rel="nofollow noopener noreferrer",
)
_process = LimitedProcess(seconds=2)


def markdown(source: str) -> Markup:
    """Text that costs too much to render is shown as it was written."""
    html = rendered(_process, _html, source)
    return Markup('<pre class="code" tabindex="0">{}</pre>').format(source) if html is None else Markup(html)


def _html(source: str) -> str:
    # The parser reads an address letter by letter, and a picture's has millions. It is given a number instead.
    pictures = {f"picture{number}": data for number, data in enumerate(_PICTURE_DATA.findall(source))}
    numbers = iter(pictures)
    tokens = _parser.parse(_PICTURE_DATA.sub(lambda _: next(numbers), source))
    for token in tokens:
        # The page's title is its only h1.
        if token.tag == "h1":
            token.tag = "h2"
    html = _cleaner.clean(_parser.renderer.render(tokens, _parser.options, {}))
    html = _PICTURE_NUMBER.sub(lambda found: pictures.get(found[0], found[0]), html)
    if len(html) > MAX_HTML_LETTERS:
        raise OverBudget
    return html


def _count_tokens(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    """Asked before each block and each row. A table fills its short rows up, so a letter can make hundreds of cells."""
    if len(state.tokens) > MAX_BLOCK_TOKENS:
        raise OverBudget
    return False


def _dollar_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The next $$ must close it. The plugin alone would search the rest of the text from every $$."""
    closed = _DOLLAR_BLOCK.match(state.src, state.bMarks[start] + state.tShift[start])
    return bool(closed) and _plugins_dollar_block(state, start, end, silent)


def _bracketed_formula(state: StateInline, silent: bool) -> bool:
    """LaTeX's own delimiters, which papers and language models use."""
    found = _BRACKETED.match(state.src, state.pos, min(state.posMax, state.pos + MAX_FORMULA_LETTERS))
    if found and not silent:
        token = state.push("math_inline" if found["inline"] else "math_inline_double", "math", 0)
        token.content = found["inline"] or found["displayed"]
    if found:
        state.pos = found.end()
    return bool(found)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after the end of **注意：**, and Chinese has none."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and any(unicodedata.east_asian_width(letter) in "WF" for letter in before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _image(_renderer: object, tokens: Sequence[Token], index: int, _options: object, _environment: object) -> str:
    """A page asks no other host for anything, so a picture from elsewhere becomes a link."""
    address, words = str(tokens[index].attrs["src"]), tokens[index].content
    if address.startswith("data:"):
        return f'<img src="{escape(address)}" alt="{escape(words)}">'
    return f'<a href="{escape(address)}">{escape(words or address)}</a>'


_plugins_dollar_block = math_block_dollar(allow_labels=False, allow_blank_lines=True)
_parser = MarkdownIt("js-default", {"highlight": lambda code, language, _: colour(code, language)})
_parser.use(
    dollarmath_plugin,
    renderer=lambda tex, options: formulas.mathml(tex, displayed=options["display_mode"]),
    allow_space=False,
    double_inline=True,
)
_parser.block.ruler.at("math_block", _dollar_block)
_parser.block.ruler.before("table", "count_tokens", _count_tokens, {"alt": ["blockquote"]})
_parser.inline.ruler.before("escape", "bracketed_formula", _bracketed_formula)
_parser.inline.ruler.at("emphasis", _emphasis)
_parser.add_render_rule("image", _image)
