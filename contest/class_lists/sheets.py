"""The cells of a spreadsheet's file, as the text that its user sees."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kerneljudge.contest.errors import Invalid
from kerneljudge.judge.files import text_of
from kerneljudge.judge.text import say

SEPARATORS = ",;\t|，；"
# A sheet that was formatted to its edge claims all 16,384.
MOST_COLUMNS = 200
# A spreadsheet keeps no more of a number.
EXACT_DIGITS = 15


@dataclass(frozen=True)
class Sheet:
    # None for text.
    title: str | None
    # May raise `Invalid` at any row.
    rows: Iterator[list[str]]


def sheets_of(content: bytes, encoding: str = "") -> Iterator[Sheet]:
    """Those of a workbook. Text gives one for each separator that it may have."""
    if content.startswith(b"PK\3\4"):
        return _of_workbook(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(say("This is an .xls or .et file, or a workbook with a password. Save it as .xlsx or CSV."))
    text = _decoded(content, encoding)
    return (Sheet(None, _split(text, separator)) for separator in SEPARATORS)


def _decoded(content: bytes, encoding: str) -> str:
    # What Excel and WPS call "Unicode text".
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding
    try:
        return content.decode(encoding).removeprefix("\ufeff") if encoding else text_of(content)
    except (LookupError, ValueError):
        raise Invalid(say("This file cannot be read in the encoding $encoding.", encoding=encoding[:40])) from None


def _split(text: str, separator: str) -> Iterator[list[str]]:
    """Strictly, or one stray quote would swallow the students below it."""
    number = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            yield row[:MOST_COLUMNS]
    except csv.Error:
        raise Invalid(
            say("Row $row has a quotation mark that does not enclose its whole cell.", row=number + 1)
        ) from None


def _of_workbook(content: bytes) -> Iterator[Sheet]:
    # It takes a quarter of a second, and most lists are text.
    import openpyxl

    def rows_of(title: str) -> Iterator[list[str]]:
        # Some programs write a size that leaves rows out.
        (sheet := workbook[title]).reset_dimensions()
        with _reading_a_workbook():
            for row in sheet.iter_rows(max_col=MOST_COLUMNS):
                yield [_shown(cell.value, cell.number_format or "") if cell.value is not None else "" for cell in row]

    with _reading_a_workbook():
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return (Sheet(each.title, rows_of(each.title)) for each in workbook.worksheets if each.sheet_state == "visible")


@contextmanager
def _reading_a_workbook() -> Iterator[None]:
    """A damaged one raises whatever its zip, its XML or openpyxl's own checks do."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception:
        raise Invalid(say("This file is no .xlsx workbook, or a damaged one. Save it as .xlsx or CSV.")) from None


def _shown(value: object, number_format: str) -> str:
    if not isinstance(value, int | float) or value % 1:
        return str(value)
    if value >= 10**EXACT_DIGITS:
        return f"{value:E}"
    # The format 000000 is how a column of numbers keeps its leading zeros.
    zeros = re.match(r"0+(?![.,#\d])", number_format)
    return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
