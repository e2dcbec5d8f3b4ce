"""Tables as files for Excel and WPS. A string stays text there, whatever it looks like."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.utils import get_column_letter

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# In characters. A column of the default width would cut a student number short.
LEAST_WIDTH = 16

Row = Sequence[str | float | None]

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)"
)
# What a spreadsheet reads as a formula, a truth value, a number, a date or a time: "007", "1e5", "Mar 3", "3月5日".
_NOT_READ_AS_TEXT = re.compile(
    rf"[=+\-@\t\r]|(true|false)$|(\d|{_MONTH}\W*\d)(?>{_MONTH}|[ap]m|[上下]午|[\W\daept年月日号號时時点分秒])*$",
    re.IGNORECASE,
)


def as_csv(header: Sequence[str], rows: Iterable[Row]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in (header, *rows):
        writer.writerow(_as_text(value) if isinstance(value, str) else value for value in row)
    # Without the byte order mark Excel reads Chinese names in the machine's own code page.
    return buffer.getvalue().encode("utf-8-sig")


def as_xlsx(header: Sequence[str], rows: Iterable[Row]) -> bytes:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, name in enumerate(header, 1):
        sheet.column_dimensions[get_column_letter(number)].width = max(LEAST_WIDTH, len(name) + 2)

    def text(value: str) -> Cell:
        cell = WriteOnlyCell(sheet, value)
        # openpyxl takes "=1+1" for a formula. The format keeps "007" text when someone edits the cell.
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in (header, *rows):
        sheet.append([text(value) if isinstance(value, str) else value for value in row])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _as_text(value: str) -> str:
    # In some countries a spreadsheet starts a new cell, and so perhaps a formula, at each semicolon.
    value = value.replace(";", ",")
    return f"'{value}" if _NOT_READ_AS_TEXT.match(value) else value
