"""Problems as people really save them: each gives the same problem, or a message that names the cause."""

import pytest

from kerneljudge.judge import DeviceKind
from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.files import write_folder
from kerneljudge.judge.problem import Case, ProblemError, library, problem_from_files
from kerneljudge.judge.problem.pictures import MAX_PICTURE_BYTES, with_pictures
from kerneljudge.judge.problem.vetting import vet
from tests.problems.sources import reference

COMMENTED = "# 参考实现\n" + reference().decode()


def loaded(files):
    encoded = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    return problem_from_files("mine", {"reference.py": reference()} | encoded)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('title = "甲，乙"\ntags = ["甲（一）"，"乙"]', r"a ， \(U\+FF0C\) where the plain , is needed \(line 2,"),
        ("title = “甲”  # 注释；", 'a “ .* the plain " is'),
        ("【limits】", r"a 【 .* the plain \[ is"),
        ("title\u3000= 'a'", r"unusual space \(U\+3000\)"),
        ("title\xa0= 'a'", r"unusual space \(U\+00A0\)"),
        ("[limits]\nseconds = ３０", "a ３ .* the plain 3 is"),
        ('title = "甲，乙', "Unterminated string"),
        ("```toml\ntags = []\n```", "take away the ```"),
        ("[[cases]]\nhidden = true", r"`cases\[0\]` needs the key `name`"),
        ('limits = {seconds = "30"}', "`limits.seconds` must be of the type `float`, and is `str`"),
        ("torch_compile = True", "write true, and not True"),
        ('work = {bytes = "4 × n"}', r"a × .* the plain \* is"),
        ('work = {bytes = "n"}\ncases = [{name = "a", sizes = {n = "8"}}]', "n is '8', which is no number"),
        ('precision = "float32"', "`precision` cannot be 'float32'. Choose from: fp64, fp32,"),
        ('cases = [{name = "a", devices = ["gpu"]}]', "cannot be 'gpu'. Choose from: .*cuda"),
        ('rules = {forbidden_libraries = ["cuBLAS"]}', "Choose from: .*cublas"),
        ('[[case]]\nname = "a"', "unknown key `case`. Try: cases.$"),
        ("[limits]\nzzz = 1", "Try: seconds, memory_gib"),
        ('title = {zh-CN = "甲"}', "such as en and zh"),
    ],
)
def test_a_mistyped_manifest_names_the_sign_or_the_choices(manifest, cause):
    with pytest.raises(ProblemError, match=cause):
        loaded({"problem.toml": manifest})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (COMMENTED.encode("gbk"), "reference.py is not UTF-8"),
        ((reference().decode() + "# 注释").encode("gbk"), "reference.py is not UTF-8"),
        (COMMENTED.replace("\n", "\r\n").encode("utf-16"), "reference.py is not UTF-8"),
        (COMMENTED.replace("tanh()", "tanh（）"), r"line 14\): there is a （"),
    ],
    ids=["gbk", "gbk at the end", "utf-16", "full-width"],
)
def test_a_reference_that_no_page_could_show_is_refused(source, cause):
    with pytest.raises(ProblemError, match=cause):
        vet(loaded({"reference.py": source}))


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        *((name, "problem.toml") for name in ("problem.toml.txt", "Problem.toml", "manifest.toml")),
        *((name, "statement.zh.md") for name in ("statement.zh-CN.md", "statement_zh.md", "statement.cn.md")),
        *((name, "statement.en.md") for name in ("Statement.md", "statement.md.txt", "statement.EN.md")),
    ],
)
def test_a_file_that_would_be_passed_over_is_refused_but_a_stored_one_still_loads(saved, meant):
    problem = loaded({saved: ""})
    with pytest.raises(ProblemError, match=f"{saved} would not be read. Rename it to {meant}"):
        vet(problem)
    assert vet(loaded({saved: "", meant: ""}))


def test_other_files_pass():
    assert vet(loaded(dict.fromkeys(("pyproject.toml", "statement.md", "statement.ja.md", "a/b.toml", "a.txt"), "")))


def test_the_check_refuses_what_a_server_would(tmp_path, problem_command):
    write_folder(tmp_path / "mine", {"reference.py": reference(), "problem.toml.txt": b""})
    done = problem_command("check", "mine")
    assert (done.exit_code, "Rename it to problem.toml" in done.stderr) == (2, True)


def test_a_statement_takes_in_pictures_and_no_other_file():
    files = {"图/a 1.PNG": b"abc", "problem.toml": b"secret", "big.png": bytes(MAX_PICTURE_BYTES // 2 + 1)}
    for address in ("图/a 1.PNG", "./%E5%9B%BE/a%201.PNG", "<图\\a 1.PNG>"):
        assert with_pictures(f'![x]({address} "t")', files).split() == ["![x](data:image/png;base64,YWJj", '"t")']
    assert with_pictures(untouched := "![](problem.toml) ![](absent.png)", files) == untouched
    assert with_pictures("![](big.png)" * 3, files).count("data:") == 1


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ('{name = "a", sizes = {n = 8}}', Case(name="a", sizes={"n": 8}, bytes=32)),
        ('{name = "a", timed = false}', Case(name="a", bytes=384)),
        ('{name = "a", hidden = true}', Case()),
    ],
)
def test_a_copy_for_practice_can_be_judged_and_holds_nothing_secret(cases, expected):
    secret = '{name = "SECRET", hidden = true, sizes = {n = 777}}'
    manifest = f'work = {{bytes = "4 * n"}}  # SECRET\ncases = [{cases}, {secret}]'
    files = practice_files(loaded({"problem.toml": manifest, "solutions/accepted/a.py": "SECRET", "a.md": "SECRET"}))
    assert not [name for name, content in files.items() if b"SECRET" in content or b"777" in content]
    assert problem_from_files("mine", files).cases[DeviceKind.CPU] == (expected,)


def test_a_copy_for_practice_keeps_the_rules_and_the_public_cases():
    for problem in library():
        copy = vet(problem_from_files(problem.slug, practice_files(problem)))
        public = {kind: tuple(case for case in cases if not case.hidden) for kind, cases in problem.cases.items()}
        assert vars(copy) == vars(problem) | {"files": copy.files, "cases": public, "solutions": ()}
