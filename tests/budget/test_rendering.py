import base64
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from kerneljudge.contest.budget import Allowance, allowing
from kerneljudge.web import listings
from kerneljudge.web.formulas import mathml
from kerneljudge.web.prose import markdown


def test_unclosed_formulas_are_paragraphs():
    assert markdown("$$a\n\n" * 4000) == "<p>$$a</p>\n" * 4000


@pytest.mark.parametrize("source", ["$$a$$", "$$\na\n\n+ b\n$$ ", "> $$\n> a\n> $$", "- x\n\n  $$\n  \\$ a\n  $$\n"])
def test_a_closed_formula_is_displayed(source):
    assert markdown(source).count('<div class="math block">\n<math display="block">') == 1


@pytest.mark.parametrize(
    "source",
    [
        ("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300 + "\n") * 10,
        f"[a]: https://example.org/{'<' * 20_000}\n\n" + "[a] " * 200,
    ],
    ids=["rows filled up", "one address many times"],
)
def test_text_that_would_grow_huge_is_shown_as_written(source):
    assert markdown(source) == f'<pre class="code" tabindex="0">{escape(source)}</pre>'


def test_large_pictures_come_through_whole():
    pictures = [f"data:image/png;base64,{base64.b64encode(bytes([n]) * 1_000_000).decode()}" for n in (1, 255)]
    html = markdown("".join(f"![a]({picture} )" for picture in pictures))
    assert re.findall(r'<img src="([^"]*)"', html) == pictures


def test_a_request_without_time_gets_plain_text_and_the_next_gets_it_rendered():
    with allowing(Allowance(seconds=0)):
        assert markdown("*<b>*").startswith('<pre class="code" tabindex="0">*&lt;b&gt;*')
        assert listings.highlight("int <late>;", "cu") == ["int &lt;late&gt;;"]
    assert markdown("*<b>*") == "<p><em>&lt;b&gt;</em></p>\n"
    assert "<span" in listings.highlight("int <late>;", "cu")[0]


@pytest.mark.parametrize(
    ("tex", "drawn"),
    [
        (r"x\tanh x", "x tanh x"),
        (r"2\sin^2 x\cos y", "2 sin2 x cos y"),
        (r"(a)\log_2(n)", "(a) log2(n)"),
        (r"-\exp\left(x\right)=\ln\ln n", "−exp(x)=ln ln n"),
        (r"\sqrt{x\log\frac{a}{b}}", "x log ab"),
        (r"\arg\max xy", "argmaxxy"),
    ],
)
def test_a_function_stands_apart_from_its_operands(tex, drawn):
    assert re.sub("<[^>]*>", "", mathml(tex, displayed=False).replace("</mspace>", " ")) == drawn


def test_a_diff_of_repetitive_files_is_the_one_changed_line():
    lines = [f"x{n % 97}" for n in range(5000)]
    (diff,) = listings.compare({"a.txt": "\n".join(lines)}, {"a.txt": "\n".join([*lines[:2500], *lines[2501:]])})
    (hunk,) = diff.hunks
    assert [(line.old, line.code) for line in hunk if not (line.old and line.new)] == [(2501, lines[2500])]
    assert len(hunk) == 1 + 2 * listings.CONTEXT_LINES


@given(*[st.lists(st.sampled_from(["a", "b", "cc", "中"]), min_size=1, max_size=30)] * 2)
def test_a_diff_turns_the_old_file_into_the_new(old, new):
    diffs = listings.compare({"a.txt": "\n".join(old)}, {"a.txt": "\n".join(new)})
    rows = [row for diff in diffs for hunk in diff.hunks for row in hunk]
    patched = [line for number, line in enumerate(old, 1) if listings.DiffLine(number, None, line) not in rows]
    for row in rows:
        if row.old is None:
            patched.insert(row.new - 1, row.code)
    assert patched == new


def test_the_files_of_a_page_share_its_lines():
    with allowing(Allowance(lines=7)):
        shown = [listings.listing("a.py", "x\n\n\n\ny") for _ in range(3)]
    assert [(len(each.lines), each.omitted) for each in shown] == [(5, 0), (2, 3), (0, 5)]


def test_a_diff_that_is_cut_short_shows_nothing_as_removed():
    with allowing(Allowance(lines=6)):
        (diff,) = listings.compare({"a.txt": "a\nb\nc\nd"}, {"a.txt": "a\nb\nc\ne"})
    assert (diff.hunks, diff.cut_short) == ([], True)
