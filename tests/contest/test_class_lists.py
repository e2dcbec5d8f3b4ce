import io
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest

from kerneljudge.contest.class_lists.reading import MOST_STUDENTS, read_class_list
from kerneljudge.contest.errors import Invalid

STUDENTS = [("00123", "张三"), ("00124", "欧阳娜娜"), ("01250", "O'Brien, Pat")]
PLAIN = 'Student number,Name\r\n00123,张三\r\n00124,欧阳娜娜\r\n01250,"O\'Brien, Pat"\r\n'
PRINTED = (
    "《并行计算》学生名单;;;\n任课教师：;王老师;;\n;;;\n序号;学　号 (Student ID);姓名;备注\n1;'00123;张　三;\n\n"
    '2;="00124";欧阳娜娜;"两\n行"\n序号;学　号 (Student ID);姓名;备注\n3;０１２５０; O\'Brien, Pat \n;;;\n'
)


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["Nothing here"])
    sheet = book.create_sheet("名单")
    for row in rows:
        sheet.append(row)
        sheet.cell(sheet.max_row, 2).number_format = "00000"
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "Google Sheets": PLAIN.encode(),
    "CSV UTF-8": PLAIN.encode("utf-8-sig"),
    "Chinese Windows": PLAIN.encode("gbk"),
    "Unicode text": PLAIN.replace(",", "\t").replace("\t Pat", ", Pat").encode("utf-16"),
    "Macintosh": PLAIN.replace("\r\n", "\r").encode(),
    "for printing": f"sep=;\n{PRINTED}".encode("gb18030"),
    "Canvas": 'Student,ID,SIS User ID\n张三,1,00123\n欧阳娜娜,2,00124\n"O\'Brien, Pat",3,01250'.encode(),
    "two names": '"ID number";"First name";"Surname"\n00123;三;张\n00124;娜娜;欧阳\n01250;"O\'Brien,";Pat'.encode(),
    "xlsx": workbook(
        ["名单"],
        [],
        [None, "学号", "姓名"],
        [1, 123, "张三"],
        [],
        [2, "00124", "欧阳娜娜"],
        [3, 1250.0, "O'Brien, Pat"],
    ),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_list_reads_the_same_however_it_was_saved(content):
    found = read_class_list(content)
    assert ([(each.number, each.name) for each in found.students], found.notes) == (STUDENTS, [])
    assert found.as_text() == PLAIN


REFUSED = {
    "No header": b"00123,Ann\n",
    "rounded the student number to 2.02301E+11": b"ID,Name\n2.02301E+11,Ann\n",
    "rounded the student number to 1.2": workbook(["", "ID", "Name"], [1, 123456789012345678, "Ann"]),
    "Row 3 has a quotation mark": b'ID,Name,Remark\n1,Ann,\n2,Bob,"late\n3,Cy,\n',
    "Rows 2 and 3 have the same student number": b"ID,Name\n007,Ann\n7,Bob\n",
    "Rows 2 and 3 have the same name": b"Name\nAnn\nann\n",
    "has 学号 twice": "学号,姓名,学号,姓名\n1,甲,2,乙\n".encode(),
    "Row 2 reads": "ID;Name\n1;Jürgen Müller\n".encode("cp1252"),
    "an .xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "damaged": SAVED["xlsx"][:-100],
    "no student below": b"ID,Name\n,\n",
    "at most 2000": "\n".join(["ID", *map(str, range(MOST_STUDENTS + 1))]).encode(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_list_that_could_be_misread_is_refused_with_the_cause(cause):
    with pytest.raises(Invalid) as refusal:
        read_class_list(REFUSED[cause])
    assert cause in str(refusal.value)


def test_what_is_left_out_is_said_and_an_encoding_can_be_named():
    found = read_class_list("學號,姓名\n007,陳大文\n007,陳大文\n8,許功蓋\n合計,2人\n".encode("big5"), "big5")
    assert [each.name for each in found.students] == ["陳大文", "許功蓋"]
    assert [str(note)[:19] for note in found.notes] == [
        "Row 3 is left out, ",
        "Row 5 is left out, ",
        "The student numbers",
    ]


def test_a_column_that_was_not_found_is_named():
    for text, lacking in (("考号,姓名\n1,张三", "Student number"), ("ID,Who\n1,Ann", "Name")):
        assert f"No column is called {lacking}," in str(read_class_list(text.encode()).notes[0])


def test_an_import_makes_or_finds_each_account_once(world):
    organizer, (ann, _, _) = world.organizer, world.users("Ann", "0005", "gh-eve")
    organizer.create_contest(private=True)

    def send(text, contest="cup", **fields):
        answer = organizer.call("POST", f"/contests/{contest}/class-list", data=fields, files={"file": ("a.csv", text)})
        return answer, [(each["user"], each["action"]) for each in answer["students"]]

    def redeem(link, expect=None):
        code = parse_qs(urlsplit(link).query)["code"][0]
        return world.anonymous.post("/auth/password-reset", expect, code=code, password="long enough")

    text = "学号,姓名,用户名\n0001,张伟,\n0002,张伟,\n0003,ann,\n0004,admin,\n0005,Dan,\n0006,Eve,gh-eve\n0007,=1+1,\n"
    users = ["张伟", "张伟 2", "Ann", "admin 2", "0005", "gh-eve", "1 1"]
    planned = list(
        zip(users, ["create", "create", "register", "create", "register", "register", "create"], strict=True)
    )
    preview, actions = send(text)
    assert (actions, organizer.get("/contests/cup/entrants")) == (planned, [])
    assert [each["note"] and each["note"]["text"][:15] for each in preview["students"][:3]] == [
        None,
        "Another account",
        "This account wa",
    ]
    done, actions = send(preview["csv"], apply=True)
    links = [each["link"] for each in done["students"]]
    assert (actions, links[2]) == (planned, "http://testserver/sign-in?next=/contests/cup")
    assert f"'0007,'=1+1,'1 1,{links[6]}" in done["csv"]
    numbers = {each["user"]: each["student_number"] for each in organizer.get("/contests/cup/entrants")}
    assert numbers == {user: f"000{at}" for at, user in enumerate(users, 1)}
    assert {(each["student_number"], each["student_name"]) for each in ann.get("/contests/cup/entrants")} == {
        (None, None)
    }

    def state():
        return organizer.get("/contests/cup/entrants"), organizer.get("/users"), organizer.get("/audit")

    before = state()
    for again in (text, text.replace("000", "")):
        assert send(again, apply=True)[0]["counts"] == {"keep": 7}
    assert state() == before
    assert redeem(links[1])["user"] == "张伟 2"
    redeem(links[1], 401)

    # No new link leads into an account that is in use, or that has been given more rights.
    world.admin.put("/users/admin 2/role", role="organizer")
    renewed, actions = send(text, apply=True, renew_links=True)
    assert [user for user, action in actions if action == "renew"] == ["张伟", "1 1"]
    redeem(links[0], 401)
    assert redeem(renewed["students"][0]["link"])["user"] == "张伟"

    organizer.create_contest("spring", [])
    actions = send("学号,姓名\n0009,张伟\n0002,张伟\n0003,Ann\n0001,李四\n", "spring", apply=True)[1]
    assert actions == [("张伟 3", "create"), ("张伟 2", "register"), ("Ann", "register"), ("李四", "create")]
    for action in ("create", "keep"):
        assert send("Name\norganizer\n", "spring", apply=True)[1] == [("organizer 2", action)]
