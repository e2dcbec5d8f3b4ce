"""The students of a class list. It knows no database."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, compress, islice

from kerneljudge.contest.class_lists.sheets import Sheet, sheets_of
from kerneljudge.contest.errors import Invalid
from kerneljudge.judge.text import Text, say

MOST_STUDENTS = 2000
MOST_ROWS_ABOVE_HEADER = 50
CELL_LETTERS = 100

# Without case, spaces and punctuation. Where a list has several, the first wins: Canvas has both ID and SIS User ID.
HEADERS = {
    "number": (
        "学号 學號 学生学号 學生學號 学工号 学籍号 学员号 学生编号 学生id "
        "studentnumber studentid studentno studentidnumber "
        "sisuserid idnumber matriculationnumber matriculationno matricno matrikelnummer rollnumber rollno sid id number"
    ),
    "name": "姓名 学生姓名 學生姓名 学员姓名 真实姓名 studentname fullname name 名字 学生 學生 student",
    "given_name": "firstname givenname forename 名",
    "family_name": "lastname familyname surname 姓 姓氏",
    "account": "用户名 用戶名 账号 帐号 帳號 账户 username account accountname user login netid",
}

_HAN = "\u3400-\u9fff\U00020000-\U000323af"
# What Latin letters with accents turn into when they are read as GBK.
_GARBLED = re.compile(rf"\ufffd|[\ue000-\uf8ff]|[A-Za-z][{_HAN}]+[a-z]|(?<![{_HAN}])[{_HAN}][a-z]{{2}}")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Student:
    # As a spreadsheet counts them.
    row: int
    number: str
    name: str
    account: str


@dataclass
class ClassList:
    students: list[Student] = field(default_factory=list)
    notes: list[Text] = field(default_factory=list)

    def as_text(self) -> str:
        """A CSV that gives the same students."""
        buffer = io.StringIO()
        rows = [[each.number, each.name, each.account] for each in self.students]
        used = [any(column) for column in zip(*rows, strict=True)]
        csv.writer(buffer).writerows(compress(row, used) for row in [["Student number", "Name", "Username"], *rows])
        return buffer.getvalue()


@dataclass(frozen=True)
class _Table:
    sheet: Sheet
    header_row: int
    header: list[str]
    columns: dict[str, int]
    # Those that were read while looking for the header, and lie below it.
    first_rows: list[list[str]]


def number_key(number: str) -> str:
    """The same once a spreadsheet has dropped the leading zeros."""
    return number.casefold().lstrip("0") or number[:1]


def read_class_list(content: bytes, encoding: str = "") -> ClassList:
    tables = [table for sheet in sheets_of(content, encoding) if (table := _table_in(sheet))]
    if not tables:
        raise Invalid(
            say(
                "No header was found. A row above the students must have Student number, Name or Username. If one has, "
                "choose the file's encoding, or save it as .xlsx."
            )
        )
    table = max(tables, key=lambda each: (len(each.columns), len(each.header) if each.sheet.title is None else 0))
    found = ClassList()
    if table.sheet.title and len(tables) > 1:
        found.notes.append(
            say("Only the sheet $title was read. Import each other one by itself.", title=table.sheet.title)
        )
    seen: dict[tuple[str, str], Student] = {}
    for student in _students(table, found.notes, guessed=table.sheet.title is None and not encoding):
        if not _is_repeat(student, seen, found.notes):
            found.students.append(student)
        if len(found.students) + len(found.notes) > MOST_STUDENTS:
            raise Invalid(say("A class list has at most $limit rows. Import it in parts.", limit=MOST_STUDENTS))
    if not found.students:
        raise Invalid(say("There is no student below the header in row $row.", row=table.header_row))
    if "number" not in table.columns:
        found.notes.append(say("No column is called Student number, so the students get no numbers."))
    elif table.columns.keys() == {"number"}:
        found.notes.append(say("No column is called Name, so new accounts are called by their student numbers."))
    digits = [each.number for each in found.students if each.number.isdecimal()]
    if len(set(map(len, digits))) > 1:
        found.notes.append(say("The student numbers differ in length. Check that none has lost its leading zeros."))
    return found


def _table_in(sheet: Sheet) -> _Table | None:
    """The header is the row that names the most columns, since a title above it may have one such word too."""
    rows: list[list[str]] = []
    try:
        rows.extend(islice(sheet.rows, MOST_ROWS_ABOVE_HEADER + 1))
    except Invalid as fault:
        # With the wrong separator, any quoted cell is at fault. So it is raised only if this proves to be the table.
        sheet = Sheet(sheet.title, _raising(fault))
    named = [_columns(row) for row in rows]
    at = max(range(len(rows)), key=lambda index: len(named[index]), default=None)
    if at is None or not named[at]:
        return None
    return _Table(sheet, at + 1, rows[at], named[at], rows[at + 1 :])


def _raising(fault: Invalid) -> Iterator[list[str]]:
    yield from ()
    raise fault


def _words(cell: str) -> set[str]:
    """A header in two languages, such as "学号 (Student ID)", goes by either."""
    word = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell[:CELL_LETTERS]).casefold())
    return (
        {word, *re.findall(r"[a-z]+|[^a-z]+", word)}
        if len(cell) < CELL_LETTERS and not re.search("[,;|，；\t]", cell.strip())
        else set()
    )


def _columns(row: list[str]) -> dict[str, int]:
    words, columns = [_words(cell) for cell in row], dict[str, int]()
    for meaning, headers in HEADERS.items():
        matches = (at for header in headers.split() for at, each in enumerate(words) if header in each)
        with suppress(StopIteration):
            columns[meaning] = next(at for at in matches if at not in columns.values())
    return columns


def _students(table: _Table, notes: list[Text], guessed: bool) -> Iterator[Student]:
    """`guessed`: nothing has said what the encoding is."""
    header = {meaning: _tidy(table.header[at]) for meaning, at in table.columns.items()}
    if twice := next((each for each in header.values() if list(map(_tidy, table.header)).count(each) > 1), None):
        raise Invalid(say("The header has $word twice. Put all students below each other.", word=twice))
    for number, row in enumerate(chain(table.first_rows, table.sheet.rows), table.header_row + 1):
        cells = {meaning: _tidy(row[at]) if at < len(row) else "" for meaning, at in table.columns.items()}
        # A list that is laid out for printing repeats its header on each page.
        if not any(cells.values()) or cells == header:
            continue
        shown = " ".join(filter(None, cells.values()))[:CELL_LETTERS]
        if guessed and _GARBLED.search(shown):
            raise Invalid(
                say("Row $row reads $text. Choose the file's encoding, or save it as .xlsx.", row=number, text=shown)
            )
        student = Student(
            row=number,
            number=_number(cells.get("number", ""), number),
            name=_name(cells),
            account=cells.get("account", ""),
        )
        if max(map(len, cells.values())) <= CELL_LETTERS and _is_whole(student, cells):
            yield student
        else:
            notes.append(
                say("Row $row is left out, since it lacks a student number or a name: $text", row=number, text=shown)
            )


def _tidy(cell: str) -> str:
    """Without what does not show, and without the ways to tell a spreadsheet that a cell is text: '007 and ="007"."""
    text = " ".join(unicodedata.normalize("NFKC", cell[: 2 * CELL_LETTERS]).split())
    text = "".join(letter for letter in text if unicodedata.category(letter) not in ("Cc", "Cf", "Cs")).strip()
    return re.sub(r"""^'|^="(.*)"$""", r"\1", text)


def _number(cell: str, row: int) -> str:
    if _ROUNDED.fullmatch(cell):
        raise Invalid(
            say(
                "In row $row, a spreadsheet has rounded the student number to $text. Format that column as text, and "
                "enter the numbers again.",
                row=row,
                text=cell,
            )
        )
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)


def _name(cells: dict[str, str]) -> str:
    given, family = cells.get("given_name", ""), cells.get("family_name", "")
    # Beside a surname, Name is the given name.
    given = given or (cells.get("name", "") if family not in cells.get("name", "") else "")
    parts = (family, given) if re.match(f"[{_HAN}]", family) else (given, family)
    name = " ".join(parts).strip() if given and (family or "name" not in cells) else cells.get("name") or family
    # A name of two characters is often padded to the width of three.
    return re.sub(f"(?<=[{_HAN}]) (?=[{_HAN}])", "", name)


def _is_whole(student: Student, cells: dict[str, str]) -> bool:
    """A total or a signature below the table is not."""
    is_number = re.fullmatch(r"(?=.*\d)[A-Za-z0-9][\w./@ -]*", student.number, re.ASCII)
    if student.account:
        return bool(is_number or not student.number)
    has_names = cells.keys() & {"name", "given_name", "family_name"}
    return bool((is_number or "number" not in cells) and (student.name or (student.number and not has_names)))


def _is_repeat(student: Student, seen: dict[tuple[str, str], Student], notes: list[Text]) -> bool:
    keys = {"number": number_key(student.number), "account": student.account.casefold()}
    for key in [each for each in keys.items() if each[1]] or [("name", student.name.casefold())]:
        if (earlier := seen.setdefault(key, student)) is student:
            continue
        rows = {"first": earlier.row, "second": student.row}
        if key[0] == "name":
            raise Invalid(
                say("Rows $first and $second have the same name. Add student numbers to tell them apart.", **rows)
            )
        if (earlier.name, earlier.account, number_key(earlier.number)) != (
            student.name,
            student.account,
            keys["number"],
        ):
            raise Invalid(say("Rows $first and $second have the same student number or username, but differ.", **rows))
        notes.append(say("Row $second is left out, since it repeats row $first.", **rows))
        return True
    return False
