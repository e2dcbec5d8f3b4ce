"""Untrusted TeX as MathML."""

import re
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring
from xml.sax.saxutils import unescape

import nh3
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

MAX_FORMULA_LETTERS = 4000
TAGS = {
    *("math", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow", "mspace", "msqrt"),
    *("mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
}
ATTRIBUTES = {
    *("accent", "display", "displaystyle", "fence", "form", "largeop", "linethickness", "lspace", "mathvariant"),
    *("maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "separator", "stretchy", "width"),
}

# A macro can expand without end.
_DEFINITION = re.compile(r"\\(def|newcommand|renewcommand|newenvironment|DeclareMathOperator)")
# The converter does not know this function.
_ARG = re.compile(r"\\arg(?![A-Za-z])")
_ROWS = ("mrow", "msqrt", "mstyle", "mtd", "mpadded", "mphantom")
_SCRIPTS = ("msub", "msup", "msubsup", "munder", "mover", "munderover")
_CLOSING_BRACKETS = (")", "]", "&#x00029;", "&#x0005D;")
_THIN_SPACE = "0.167em"

# TeX can smuggle markup into MathML, so a formula gets no HTML at all.
_cleaner = nh3.Cleaner(tags=TAGS, attributes={"*": ATTRIBUTES})


def mathml(tex: str, *, displayed: bool) -> str:
    """A formula that cannot be converted is shown as it was written."""
    as_written = Markup("<code>{}</code>").format(tex)
    if len(tex) > MAX_FORMULA_LETTERS or _DEFINITION.search(tex):
        return as_written
    try:
        math = convert_to_element(_ARG.sub(r"\\operatorname{arg}", tex), display="block" if displayed else "inline")
        for row in [element for element in math.iter() if element.tag in _ROWS]:
            _space_functions(row)
        # The converter leaves character references in the elements' text.
        return _cleaner.clean(unescape(tostring(math, encoding="unicode")))
    except Exception:  # The converter's errors have no common base.
        return as_written


def _space_functions(row: Element) -> None:
    r"""TeX puts a thin space between a function's name and an operand. A browser draws `x\tanh x` as xtanhx."""
    spaced = list(row[:1])
    for left, right in pairwise(row):
        before_name = _is_function(right) and (_is_operand(left) or _base(left).text in _CLOSING_BRACKETS)
        if before_name or (_is_function(left) and _is_operand(right) and not _opens_with_a_bracket(right)):
            spaced.append(Element("mspace", width=_THIN_SPACE))
        spaced.append(right)
    row[:] = spaced


def _base(element: Element) -> Element:
    return _base(element[0]) if element.tag in _SCRIPTS and len(element) else element


def _is_function(element: Element) -> bool:
    base = _base(element)
    return base.tag == "mi" and re.fullmatch("[A-Za-z]{2,}", base.text or "") is not None


def _is_operand(element: Element) -> bool:
    """An operator brings its own space."""
    return _base(element).tag not in ("mo", "mspace")


def _opens_with_a_bracket(element: Element) -> bool:
    base = _base(element)
    return base.tag == "mrow" and len(base) > 0 and base[0].tag == "mo"
