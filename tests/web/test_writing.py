"""How text, code, figures and translations are written out."""

import ast
import re
from pathlib import Path

import pytest
from babel.messages import Catalog

from kerneljudge.contest import audit
from kerneljudge.contest.cleanup.dependents import COUNTED
from kerneljudge.contest.contests.plans import ContestPlan, fields_of
from kerneljudge.contest.problems.browsing import specification_of
from kerneljudge.judge.problem import ProblemError, library, problem_from_files
from kerneljudge.judge.text import say
from kerneljudge.web import catalogue, charts, formats, listings
from kerneljudge.web.languages import ENGLISH, LANGUAGES
from kerneljudge.web.prose import markdown
from kerneljudge.web.rendering import environment
from tests.contest.world import REFERENCE

CHINESE = LANGUAGES["zh"]


@pytest.mark.parametrize(
    "language", [each for each in LANGUAGES.values() if each is not ENGLISH], ids=lambda it: it.code
)
def test_everything_is_translated(language):
    wanted = catalogue.extract()
    assert {"Leaderboard", "There is no such problem."} <= {message.id for message in wanted}
    missing = [message.id for message in catalogue.lacking(wanted, catalogue.read(language))]
    assert not missing, "run: python -m kerneljudge.web.catalogue"


def test_a_translation_that_drops_or_invents_a_value_is_lacking():
    wanted, translated = Catalog(), Catalog()
    for original, translation in {"a $x": "甲 $x", "b $x": "乙", "c": "丙 $y", "d": "", "e $x": "$x 戊 $"}.items():
        wanted.add(original)
        translated.add(original, translation)
    assert [message.id for message in catalogue.lacking(wanted, translated)] == ["b $x", "c", "d", "e $x"]


def test_our_words_inside_a_sentence_are_translated_and_a_users_are_not():
    assert CHINESE.tell(say("$what must not be empty.", what=say("The title"))) == "标题不能为空。"
    assert CHINESE.tell(say("The name $name is taken.", name="Test $name")) == "名称 Test $name 已被占用。"
    assert CHINESE.tell(say("The name $name is taken.", name="Test")) == "名称 Test 已被占用。"
    assert CHINESE.tell(say("From a later release: $x", x=1)) == "From a later release: 1"


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script>",
        "[a](javascript:alert(1))",
        "![a](https://elsewhere.invalid/a.png)",
        r"$\text{<img/src=x>}$",
        r"$$\text{</mtext></math><a/href='/x'>a</a>}$$",
        r"$\href{javascript:alert(1)}{a}$",
        r"$\style{color:red}{a}$",
        r"\(\text{<img/src=x>}\)",
        r"$\def\a{\a\a}\a$",
        "$" + "{" * 1500 + "$",
        '```"><img src=x>\n<img src=x>\n```',
    ],
    ids=lambda source: source[:30],
)
def test_a_statement_runs_and_loads_nothing(source):
    tags = " ".join(re.findall(r"<[^>]*>", markdown(source)))
    assert not re.search(r"<script|<img|javascript:|style=|href=\"/x", tags)


def test_every_formula_of_the_library_becomes_mathml():
    for problem in library():
        for statement in problem.statements.values():
            formulas = re.findall(r"\$\$[^$]+\$\$|\$[^$]+\$", statement)
            assert markdown(statement).count("<math") == len(formulas), problem.slug
            assert "\\" not in markdown(statement), problem.slug


def test_lines_are_counted_as_compilers_count_them():
    shown = listings.listing("a.cu", listings.text_of("\ufeff\r\n/* 甲\f\u2028\r\n乙 */\r\nint <x>;\r\n".encode()))
    assert [line.striptags() for line in shown.lines] == ["", "/* 甲", "乙 */", "int <x>;"]
    assert all(line.count("<span") == line.count("</span") for line in shown.lines)


def test_a_huge_file_is_cut_short():
    shown = listings.listing("a.py", "x = 1\n" * 100_000)
    assert (len(shown.lines), shown.omitted) == (listings.MAX_LINES, 100_000 - listings.MAX_LINES)
    files = {"weights.bin": b"\0"} | {f"{n}.h": b"x" * 400_000 for n in range(3)} | {"a.cu": b"int x;"}
    assert list(listings.texts_of(files)) == ["0.h", "1.h", "a.cu"]


def test_a_diff_pairs_lone_files_and_ignores_line_endings():
    assert listings.compare({"a.cu": "x\r\ny\r\n"}, {"b.cu": "x\ny"}) == []
    (diff,) = listings.compare({"a.h": "same", "b.h": "x\ny"}, {"a.h": "same", "b.h": "x\nz"})
    assert [(line.old, line.new) for line in diff.hunks[0]] == [(1, 1), (2, None), (None, 2)]


@pytest.mark.parametrize(
    ("write", "value", "written"),
    [
        (formats.duration, 18.24, "18.2\xa0µs"),
        (formats.duration, 99.96, "100\xa0µs"),
        (formats.duration, 999.7, "1.00\xa0ms"),
        (formats.duration, 2.5e6, "2.50\xa0s"),
        (formats.speedup, 0.0042, "0.0042×"),
        (formats.error, float("nan"), "–"),
        (formats.percent, 0.0003, "0.0300%"),
        (formats.clock, 90061, "25:01:01"),
        (formats.letter, 26, "AA"),
    ],
)
def test_figures(write, value, written):
    assert write(value) == written


def test_axes_have_round_ticks_in_the_right_places():
    assert charts.Axis(0, 3.2, 0, 320, str).ticks == {0: "0.0", 100: "1.0", 200: "2.0", 300: "3.0"}
    assert charts.Axis(1, 1000, 0, 300, str, logarithmic=True).ticks == {
        0: "1.0",
        100: "10.0",
        200: "100.0",
        300: "1000.0",
    }


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("**注意：**每题一分", "<strong>注意：</strong>每题一分"),
        ("返回**“均值”**和*方差*。", "返回<strong>“均值”</strong>和<em>方差</em>。"),
        ("长 * 宽 * 高，行_数_量", "长 * 宽 * 高，行_数_量"),
        ("**a:**b", "**a:**b"),
        (r"\[1\] `\(x\)`", r"[1] <code>\(x\)</code>"),
    ],
)
def test_chinese_needs_no_space_around_emphasis_and_the_rest_is_as_ever(source, html):
    assert markdown(source).strip() == f"<p>{html}</p>"


def test_latexs_own_delimiters_are_as_good_as_dollar_signs():
    assert markdown(r"求 \(x_i * y_i\)。") == markdown("求 $x_i * y_i$。")
    assert 'display="block"' in markdown("即\n\\[\n\\sum_i x_i\n\\]")


def test_a_picture_of_the_problems_folder_is_shown():
    files = {"reference.py": REFERENCE, "statement.md": b"![tiles](figure.png)", "figure.png": b"abc"}
    statement = specification_of(problem_from_files("a", files)).statements["en"]
    assert '<img src="data:image/png;base64,YWJj" alt="tiles">' in markdown(statement)


def test_our_reasons_for_refusing_a_manifest_are_translated_too():
    for manifest in ('work = {bytes = "m"}', "titel = 1", 'precision = "x"', "title = “x”"):
        with pytest.raises(ProblemError) as refusal:
            problem_from_files("a", {"reference.py": REFERENCE, "problem.toml": manifest.encode()})
        assert not re.search("[a-z]+ [a-z]+ [a-z]+", CHINESE.tell(refusal.value.text))


def test_every_action_and_detail_of_the_audit_log_has_words():
    words = environment(ENGLISH).get_template("manage/audit_words.html").module
    actions, details = (
        set(),
        {*fields_of(ContestPlan(slug="", title="", starts_at=None, ends_at=None)), "overtime_until", *COUNTED},
    )
    for path in Path(audit.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and re.fullmatch(r"audit\.record\w*|record", ast.unparse(node.func)):
                actions |= set(re.findall(r"'(\w+\.\w+)'", ast.unparse(node.args[2])))
                details |= {keyword.arg for keyword in node.keywords if keyword.arg}
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "action":
                actions |= set(re.findall(r"'(\w+\.\w+)'", ast.unparse(node.value)))
    assert {"problem.unpublish", "account.ban", "contest.remeasure"} <= actions <= words.actions.keys()
    assert details == words.details.keys()
