"""Which reader a file gets. docs/formats.md has the rules."""

from collections.abc import Iterator

from ..defaults import FORMATS
from ..errors import DenkdError
from .brat import read_brat
from .columns import read_columns
from .corrections import COLUMNS, by_text
from .docbin import read_docbin_records
from .inline import find_parser, read_inline
from .jsons import MAX_ARRAY_CHARACTERS, looks_like_json, parse_json
from .layout import find_layout
from .lines import MAX_LINE_CHARACTERS, Line, peek, read_lines
from .locations import COLUMN_SUFFIXES, JSON_SUFFIXES, TABLE_SUFFIXES, File
from .reading import Request
from .records import Record
from .rows import no_text_column, read_rows
from .tables import column_names, find_header, parse_table
from .tagged import TAG_HINT
from .text import read_text
from .treebanks import has_names_in_misc, read_conllu, read_webanno
from .workbooks import sheet_lines

_UNREAD = dict.fromkeys([".xls", ".ods", ".numbers"], ".xlsx or .csv")
_UNREAD |= dict.fromkeys([".doc", ".docx", ".odt", ".pdf", ".rtf"], ".txt")


def read_file(
    file: File, request: Request, *, encoding: str, format: str | None, join_lines: bool
) -> Iterator[Record]:
    suffix, tally = FORMATS[format] if format else file.suffix, request.tally
    if suffix in _UNREAD:
        raise DenkdError(
            f"{file.name}: {suffix} files cannot be read. Save it as {_UNREAD[suffix]}."
        )
    if suffix == ".spacy":
        return read_docbin_records(file.name, file.stream, request)
    if suffix == ".xlsx":
        head, lines = peek(sheet_lines(file.name, file.stream, tally))
    else:
        limit = MAX_ARRAY_CHARACTERS if suffix == ".json" else MAX_LINE_CHARACTERS
        head, lines = peek(read_lines(file.name, file.stream, encoding, limit))
    if not head:
        tally.remark("Left out {} empty file(s)", file.name)
        return iter(())
    if format == "text":
        return read_text(lines, tally, join_lines=join_lines)
    if file.standoff and request.tags:
        return read_brat(
            lines, read_lines(file.standoff.name, file.standoff.stream, encoding), request
        )
    if suffix == ".ann" and not file.standoff:
        raise Line(file.name, 1).fault("there is no .ann file beside this text. Add brat's.")
    if suffix in JSON_SUFFIXES or (not format and looks_like_json(head)):
        return read_rows(parse_json(head, lines), request)
    if head[0].text.startswith("#FORMAT=WebAnno TSV 3"):
        return read_webanno(head, lines, request)
    if has_names_in_misc(head):
        return read_conllu(lines, request)

    is_table, is_tagged = suffix in TABLE_SUFFIXES, suffix in COLUMN_SUFFIXES
    header = find_header(head, request.text_columns) if request.text_columns else None
    layout = None if is_table and header else find_layout(head)
    if not (is_table and header) and (parser := find_parser(head)):
        return read_inline(parser, lines, request)
    if is_table and layout and layout.holds_texts:
        layout = None
    if layout and layout.is_certain:
        return read_columns(layout, lines, request)
    if is_table and not header and not (layout and layout.header):
        header = find_header(head, ["text"]) or find_header(head, ["tokens"])
    if header and not is_tagged:
        rows = parse_table(header, lines, request)
        is_edited = request.tags and COLUMNS.issubset(name.lower() for name in header.names)
        return read_rows(by_text(rows) if is_edited else rows, request)
    if layout and (is_tagged or (is_table and (layout.is_most or layout.separator != " "))):
        return read_columns(layout, lines, request)
    if is_table:
        raise no_text_column(head[0], column_names(head), request)
    if is_tagged:
        raise head[0].fault(
            f"no line here has a token and then a tag. {TAG_HINT} "
            "For raw text, give --input-format text."
        )
    return read_text(lines, tally, join_lines=join_lines)
