"""Excel files. python-calamine is faster, but shows neither number formats nor formulas."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache
from typing import IO, Any

from ..errors import DenkdError
from .lines import Line
from .reading import Tally

_ESCAPED = re.compile("_x00([01][0-9A-F]|5F)_")  # a control character, or the _ of such a code


def sheet_lines(name: str, stream: IO[bytes], tally: Tally) -> Iterator[Line]:
    """The rows of a workbook's first visible sheet, each as a line of CSV."""
    import openpyxl

    def rows(*, data_only: bool) -> Iterator[tuple[int, Any]]:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)
        sheet, *others = sorted(book.worksheets, key=lambda x: x.sheet_state != "visible")
        if others and data_only:
            tally.remark("Left out {} other sheet(s)", others[0].title, len(others))
        sheet.reset_dimensions()  # some programs store a wrong size
        return enumerate(sheet.iter_rows(), 1)

    formulas = cache(lambda: rows(data_only=False))
    try:
        data = stream.read()
        for number, cells in rows(data_only=True):
            line = Line(name, number, unit="row")
            # A cell that is stored and has no value is styled, or else a formula that never ran.
            if blank := [x for x in cells if x.value is None and x.data_type == "n" and x.font]:
                written = next(row for i, row in formulas() if i == number)
                for cell in (x for x in blank if written[x.column - 1].data_type == "f"):
                    raise line.fault(
                        f"{cell.coordinate} is a formula whose value was not saved. Open the file "
                        "in a spreadsheet program, and save it again."
                    )
            text = io.StringIO()
            csv.writer(text).writerow(map(_shown, cells))
            yield line._replace(text=text.getvalue().removesuffix("\r\n"))
    except (DenkdError, MemoryError):
        raise
    except Exception as error:  # those of zipfile, of an XML parser, and openpyxl's own
        raise DenkdError(f"{name} is not a whole Excel file. Save it again as .xlsx.") from error


def _shown(cell: Any) -> Any:
    """An id such as 007 or 012-345 is a number, whose format has the zeros."""
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is not int or value < 0:
        return value
    pattern = re.sub(r'["\\]', "", cell.number_format)
    if not re.fullmatch(r"0[0\- ]*", pattern):
        return value
    digits = list(str(value).zfill(pattern.count("0")))
    shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
    return "".join([*digits, *reversed(shown)])
