"""Tables with a header, and a text in each row: CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, zip_longest
from typing import Any, NamedTuple

from .jsons import Rows
from .lines import MAX_LINE_CHARACTERS, Line
from .reading import Request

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
    names: list[str] = []
    for i, name in enumerate(header.names, 1):
        names.append(name if name and name not in names else f"{name or 'column'} {i}")
    below = dropwhile(lambda line: line.number <= header.line.number, lines)
    for line, cells in cell_rows(below, header.dialect, len(names)):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise line.fault(
                f"the row has {len(cells)} cells and the header has {len(names)}. "
                "Put quotes around a text that holds the separator."
            )
        if any(cell.strip() for cell in cells):
            row = dict(zip_longest(names, cells[: len(names)], fillvalue=""))
            yield line._replace(text=""), row


def cell_rows(
    lines: Iterable[Line], dialect: dict[str, Any], width: int
) -> Iterator[tuple[Line, list[str]]]:
    """Each row's first line and its cells, which may run over several lines."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    taken: list[Line] = []  # the lines of the row that is being read

    def texts() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.text + line.end

    reader = csv.reader(texts(), **dialect)
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cells, fault = [], f" ({error})"
        else:
            fault = ""
        if cells is None:
            return
        # A text between tabs may open with a quote, which would swallow the rows after it.
        is_row = [x.text.count("\t") == width - 1 > 0 for x in taken if x.text.strip()]
        is_stray = dialect["delimiter"] == "\t" and is_row[:1] == [True]
        if is_stray and all(is_row) and (len(taken) > 1 or len(cells) < width):
            yield from ((line, line.text.split("\t")) for line in taken)
        elif fault or (is_stray and any(is_row[1:])):
            raise taken[0].fault(
                f"the quotes of this row do not close{fault or ' before the next row'}. Put a text "
                'that holds a quote between quotes, and write its own as "".'
            )
        else:
            yield taken[0], cells
