"""Tables with a header, and a text in each row: CSV, TSV and Excel."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, zip_longest
from typing import IO, Any, NamedTuple

from ..errors import DenkdError
from .jsons import Rows
from .lines import MAX_LINE_CHARACTERS, Line
from .reading import Request, Tally

# What a spreadsheet would run as a formula. We write an apostrophe before it.
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_SEPARATORS = "\t,;|"
_TITLE_LINES = 20


class Header(NamedTuple):
    line: Line
    names: list[str]
    dialect: dict[str, Any]


def find_header(head: Sequence[Line], columns: Sequence[str]) -> Header | None:
    """The first line that names all these columns."""
    wanted = {name.strip().lower() for name in columns}
    for i, line in enumerate(head[:_TITLE_LINES]):
        for separator in sorted(_SEPARATORS, key=line.text.count, reverse=True):
            names = _names(line, separator)
            if wanted <= {name.lower() for name in names}:
                dialect = {"delimiter": separator, "strict": True}
                dialect["skipinitialspace"] = f"{separator} " in line.text
                if separator == "\t" and not _is_quoted(head[i:], dialect):
                    dialect["quoting"] = csv.QUOTE_NONE
                return Header(line, names, dialect)
    return None


def column_names(head: Sequence[Line]) -> list[str]:
    """Those of the line that is most likely the header."""
    lines = [[_names(line, separator) for separator in _SEPARATORS] for line in head[:3]]
    widest = [[name for name in max(line, key=len) if name] for line in lines]
    return next((names for names in widest if len(names) > 1), widest[0])


def _names(line: Line, separator: str) -> list[str]:
    text = (
        line.text[:100_000].replace("\n", " ").replace("\r", " ")
    )  # a sheet's cell may hold these
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_quoted(head: Sequence[Line], dialect: dict[str, Any]) -> bool:
    """Many programs write tabs between texts as they are, and a text may open with a quote."""
    try:
        list(csv.reader((line.text + "\n" for line in head), **dialect))
    except csv.Error as error:
        return "expected after" not in str(error)
    return True


def parse_table(header: Header, lines: Iterable[Line], request: Request) -> Rows:
    if header.line.number > 1:
        request.tally.remark("Left out the lines above the header", header.line)
    rows = _rows(header, dropwhile(lambda line: line.number <= header.line.number, lines))
    names = {name.lower() for name in header.names}
    return _by_text(rows) if request.tags and {"entity", "label", "text"} <= names else rows


def _rows(header: Header, lines: Iterable[Line]) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    names: list[str] = []
    for i, name in enumerate(header.names, 1):
        names.append(name if name and name not in names else f"{name or 'column'} {i}")
    taken: list[Line] = []  # the lines of the row that is being read

    def texts() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.text + "\n"

    try:
        for cells in csv.reader(texts(), **header.dialect):
            if any(cell.strip() for cell in cells[len(names) :]):
                raise taken[0].fault(
                    f"the row has {len(cells)} cells and the header has {len(names)}. "
                    "Put quotes around a text that holds the separator."
                )
            if any(cell.strip() for cell in cells):
                row = dict(zip_longest(names, cells[: len(names)], fillvalue=""))
                yield taken[0]._replace(text=""), row
            taken.clear()
    except csv.Error as error:
        raise taken[0].fault(
            f'the quotes of this row do not close ({error}). Inside a quoted text, write " as "".'
        ) from error


def _by_text(rows: Rows) -> Rows:
    """Join the rows that `denkd pick --format csv` gave each entity of a text."""
    plain = ((line, {k.lower(): _unguarded(v) for k, v in row.items()}) for line, row in rows)
    by_text: dict[tuple[str, str], list[tuple[Line, dict[str, str]]]] = {}
    for line, row in plain:  # a person may have sorted the sheet
        by_text.setdefault((row.get("row", ""), row["text"]), []).append((line, row))
    for (_, text), found in by_text.items():
        spans = [_span(line, row) for line, row in found if (row["entity"] + row["label"]).strip()]
        yield found[0][0], {"text": text, "spans": spans}


def _span(line: Line, row: dict[str, str]) -> list[Any]:
    """A person corrects the entity's words, and leaves its offsets as they were."""
    text, entity = row["text"], row["entity"].strip()
    if not entity or not row["label"].strip():
        raise line.fault("the row needs both an entity and a label, or neither.")
    starts = [match.start() for match in re.finditer(re.escape(entity), text)]
    if len(starts) > 1 and (given := row.get("start", "").strip().removesuffix(".0")).isdecimal():
        starts = [min(starts, key=lambda start: abs(start - int(given)))]
    if len(starts) != 1:
        raise line.fault(
            f'"{entity}" stands {len(starts)} times in the text. Copy it exactly, and give its '
            "start if there are several."
        )
    return [starts[0], starts[0] + len(entity), row["label"]]


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def sheet_lines(name: str, stream: IO[bytes], tally: Tally) -> Iterator[Line]:
    """The rows of a workbook's first sheet, each as a line of CSV."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
        sheet, *others = book.worksheets
        if others:
            tally.remark("Left out {} sheet(s) after the first", others[0].title, len(others))
        sheet.reset_dimensions()  # some programs store a wrong size
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            text = io.StringIO()
            csv.writer(text).writerow(cells)
            yield Line(name, number, text.getvalue().removesuffix("\r\n"), "row")
    except Exception as error:  # those of zipfile, of an XML parser, and openpyxl's own
        raise DenkdError(f"{name} is not a whole Excel file. Save it again as .xlsx.") from error
