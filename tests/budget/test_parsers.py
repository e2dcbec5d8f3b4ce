"""What fuzzing and reading found in the project's own parsers."""

import io
import struct
import zipfile

import pytest

from kerneljudge.judge.files import MAX_ZIP_ENTRIES, FileError, pack_zip, unpack_zip
from kerneljudge.judge.problem import ProblemError, problem_from_files
from kerneljudge.judge.problem.formula import FormulaError, evaluate
from kerneljudge.judge.problem.vetting import vet
from kerneljudge.judge.runtime.loading.flags import split_flags
from kerneljudge.web.listings import texts_of
from tests.contest.world import REFERENCE

HUGE = "0x" + "f" * 5000
NAMES = [f"n{number}" for number in range(101)]
CASE = "[[cases]]\nname = 'a'\n"


def read(**texts):
    files = {"reference.py": REFERENCE + texts.pop("reference", "").encode()}
    files |= {"problem.toml": texts.pop("manifest", "").encode()}
    return vet(problem_from_files("a", files | {f"statement.{language}.md": b"a" for language in texts}))


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({"manifest": "a." * 3000 + "a=1"}, "too many parts"),
        ({"manifest": "[" + '"\\"=" . \'#\' .\t' * 1000 + "a]"}, "too many parts"),
        ({"manifest": "a = {" + "''." * 1000 + "a=1}"}, "too many parts"),
        ({"manifest": "a = " + "[" * 100_000}, "recursion"),
        ({"manifest": f"work.bytes = {HUGE}"}, "numbers up to 1e24"),
        ({"manifest": f"{CASE}hidden = true\nsizes.size = [{HUGE}]"}, "64 bits"),
        (
            {"manifest": CASE + "".join(f"sizes.{name} = 1\n" for name in NAMES), "reference": "=".join(NAMES) + "=1"},
            "too many different sizes",
        ),
        ({"reference": "\n" * 50_000}, "50000 tokens"),
        ({"reference": f"class Model:\n def forward(self, x={'1+' * 400}1): pass"}, "nested too deeply"),
        ({"reference": "x = " + "-" * 10_000 + "1"}, "too deeply nested"),
        (dict.fromkeys((f"a{letter}" for letter in "abcdefghijklmnopqrstu"), ""), "20 languages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_problem_past_a_limit_is_refused_with_the_reason(texts, reason):
    with pytest.raises(ProblemError, match=reason):
        read(**texts)


def test_dots_that_people_write_are_no_long_key():
    manifest = f"# {'.' * 99}\ntitle.en = '{'a. b c' * 30}'\n{CASE}sizes.size = [{'0.5, ' * 99}]"
    assert read(manifest=manifest).title.startswith("a. b c")


@pytest.mark.parametrize("formula", ["-" * 10_000 + "1", "1+" * 10_000 + "1", "1if 1else 2"])
def test_a_formula_gives_its_own_error_and_no_warning(formula, recwarn):
    with pytest.raises(FormulaError):
        evaluate(formula, {})
    assert not recwarn


def test_endless_flags_are_refused():
    with pytest.raises(ValueError, match="32,000 characters"):
        split_flags(["-D" * 20_000])


def zip_listing(count, name=".git/{}"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in ["a.py", *map(name.format, range(count - 1))]:
            archive.writestr(member, b"")
    return buffer.getvalue()


def test_a_zip_is_refused_by_its_directory_whatever_count_it_declares():
    assert unpack_zip(zip_listing(MAX_ZIP_ENTRIES)) == {"a.py": b""}
    many = bytearray(zip_listing(MAX_ZIP_ENTRIES + 1))
    struct.pack_into("<HH", many, len(many) - 14, 1, 1)
    for data in (bytes(many), zip_listing(40, "{}" + "a" * 60_000)):
        with pytest.raises(FileError, match="a zip may list"):
            unpack_zip(data)


def test_members_cannot_share_their_bytes():
    data = bytearray(pack_zip({"a": b"a", "b": b"b"}))
    for entry in (data.find(b"PK\x01\x02"), data.rfind(b"PK\x01\x02")):
        struct.pack_into("<I", data, entry + 20, len(data) * 2 // 3)
    with pytest.raises(FileError, match="Overlapped"):
        unpack_zip(bytes(data))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig"])
def test_a_source_is_shown_as_it_was_typed(encoding):
    source = "float sum;  // 求和，误差 ±1\n"
    assert texts_of({"a.cu": source.encode(encoding)}) == {"a.cu": source}
