"""A statement in HTML becomes Markdown. Its text is not escaped, since it holds TeX. Drawings in SVG are left out."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_LEFT_OUT = {"svg", "style", "script"}
_EMPTY = {"br", "hr", "img", "meta", "link", "input"}
_AROUND = {"strong": "**", "b": "**", "em": "*", "i": "*", "code": "`"}
# An element that HTML lets the next one of these close.
_CLOSED_BY = {"p": {"p", "ul", "ol", "pre", "table", "h2", "h3"}, "li": {"li"}}
_DISPLAYED = re.compile(r"\s*\\\[(?!\d)((?:(?!\\\[).)*?)\\\]\s*", re.DOTALL)
MAX_DEPTH = 100


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    children: "list[_Element | str]" = field(default_factory=list)


class _Tree(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _CLOSED_BY.get(self.open[-1].tag, ()):
            self.open.pop()
        self.open[-1].children.append(element := _Element(tag, dict(attrs)))
        if tag not in _EMPTY and len(self.open) < MAX_DEPTH:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if places := [at for at, element in enumerate(self.open) if element.tag == tag]:
            del self.open[places[-1] :]

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def markdown_of(html: str) -> str:
    tree = _Tree()
    tree.feed(html)
    tree.close()
    return _tidy(_written(tree.open[0])) + "\n"


def _written(node: _Element | str) -> str:
    if isinstance(node, str):
        return _DISPLAYED.sub(r"\n\n$$\n\1\n$$\n\n", re.sub(r"\s+", " ", node))
    if node.tag in _LEFT_OUT:
        return ""
    if node.tag == "pre":
        return f"\n\n```\n{_text(node).strip(chr(10)).rstrip()}\n```\n\n"
    if node.tag in ("ul", "ol"):
        mark = "- " if node.tag == "ul" else "1. "
        items = filter(None, (_tidy(_written(child)) for child in node.children))
        return "\n\n" + "\n".join(mark + item.replace("\n", "\n" + " " * len(mark)) for item in items) + "\n\n"
    inner = "".join(_written(child) for child in node.children)
    match node.tag:
        case "h1" | "h2" | "h3" | "h4":
            return f"\n\n{'#' * int(node.tag[1])} {inner.strip()}\n\n"
        case "p" | "div" | "br":
            return f"\n\n{inner.strip()}\n\n"
        case "a":
            return f"[{inner}]({node.attributes.get('href')})"
        case "sup" | "sub":
            return f"{'^' if node.tag == 'sup' else '_'}{inner}"
        case "td" | "th":
            return f"\0{' '.join(inner.split()).replace('|', chr(92) + '|')}"
        case "tr":
            return "| " + " | ".join(cell.strip() for cell in inner.split("\0")[1:]) + " |\n"
        case "table" if rows := [row.strip() for row in inner.strip().splitlines()]:
            return "\n".join(["\n", rows[0], "|---" * (rows[0].count(" | ") + 1) + "|", *rows[1:], "\n"])
    mark = _AROUND.get(node.tag, "")
    return f"{mark}{inner.strip()}{mark}" if mark and inner.strip() else inner


def _text(node: _Element | str) -> str:
    return node if isinstance(node, str) else "".join(map(_text, node.children))


def _tidy(markdown: str) -> str:
    """One empty line between blocks, and no stray space at the start of one."""
    return re.sub(r"\n(?:[ ]*\n)+(?:[ ](?=\S))?", "\n\n", markdown).strip()
