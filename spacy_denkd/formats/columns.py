"""A token and its tag on each line, and a blank line between sentences.

This covers CoNLL, Universal NER, WikiANN's prefixed lines and spreadsheet exports.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from spacy.vocab import Vocab

from .lines import Line
from .records import Record
from .tagged import TAG_HINT, is_tag, tagged_doc

_SEPARATORS = ("\t", " ", ",", ";", "|")
_TOKEN_HEADINGS = {"token", "tokens", "word", "words", "form", "text"}
_TAG_HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "entity", "iob"}
_SENTENCE_HEADING = re.compile(r"sent(ence)?[ _-]?(#|id|idx|no|number)?")
_CHUNK_TAGS = {"B-NP", "I-NP", "B-VP", "I-VP", "B-NC", "I-NC"}
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,6}(-[a-z]+)*:")
_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    token: int
    tag: int
    sentence: int | None
    prefix: str
    first_line: int  # what comes before it is a title or a header


def looks_like_columns(head: Sequence[Line]) -> bool:
    rows = [line for line in head if not line.text.startswith("# ")]
    # A tag in the first cell is no sign: many a Portuguese sentence opens with "O".
    return any(2 * len(_tagged_rows(rows, sep, first=1)) > len(rows) for sep in _SEPARATORS)


def read_columns(head: Sequence[Line], lines: Iterable[Line], vocab: Vocab) -> Iterator[Record]:
    """Read `lines` in the layout that `head`, the first of them, shows."""
    if head:
        for rows, text in _sentences(lines, _find_layout(head)):
            starts, words, tags = zip(*rows, strict=True)
            yield Record.of(starts[0], tagged_doc(vocab, words, tags, text))


def _sentences(
    lines: Iterable[Line], layout: Layout
) -> Iterator[tuple[list[tuple[Line, str, str]], str | None]]:
    """Each sentence's lines with their words and tags, and its text if a comment gave it."""
    rows: list[tuple[Line, str, str]] = []
    text, sentence = None, ""
    for line in lines:
        cells = _cells(line.text, layout.separator)
        fits = len(cells) == layout.width and is_tag(cells[layout.tag])
        if line.text.startswith("#") and not fits and not rows:
            if comment := _TEXT_COMMENT.match(line.text):
                text = comment[1]
            continue
        if line.number < layout.first_line:
            continue
        is_gap = not cells or cells[0].removeprefix(layout.prefix) == "-DOCSTART-"
        # A spreadsheet may name a sentence on all its rows, or only on the first.
        named = fits and layout.sentence is not None and cells[layout.sentence]
        if rows and (is_gap or (named and named != sentence)):
            yield rows, text
            rows, text = [], None
        sentence = named or sentence
        if not is_gap:
            rows.append((line, *_read_row(line, cells, layout)))
    if rows:
        yield rows, text


def _read_row(line: Line, cells: list[str], layout: Layout) -> tuple[str, str]:
    if len(cells) <= max(layout.tag, layout.token):
        raise line.fault(f'"{line.text.strip()[:80]}" has no tag. Give each token one. {TAG_HINT}')
    # With spaces between the columns, a space in a token would shift the tag.
    if len(cells) != layout.width and (layout.separator != "\t" or len(cells) > layout.width):
        raise line.fault(
            f"the row has {len(cells)} columns and the others have {layout.width}. "
            "If a token holds the separator, put tabs between the columns."
        )
    word, tag = cells[layout.token].removeprefix(layout.prefix), cells[layout.tag]
    if not is_tag(tag):
        raise line.fault(f'"{tag}" is not a tag. {TAG_HINT}')
    if not word:
        raise line.fault(f'the tag "{tag}" has no token. Add one, or take the row out.')
    return word, tag


def _cells(text: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    if separator == " ":
        return re.findall(r"[^ \t]+", text.strip())
    cells = text.split(separator)
    # Between tabs a lone " is a token. A spreadsheet writes that token as """".
    if '"' in text and not (separator == "\t" and '"' in cells):
        with suppress(csv.Error):
            cells = next(csv.reader([text], delimiter=separator, strict=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _tagged_rows(
    lines: Sequence[Line], separator: str, first: int = 0
) -> list[tuple[Line, list[str]]]:
    """The lines of the commonest width that have several cells, and a tag from cell `first` on."""
    rows = [(line, _cells(line.text, separator)) for line in lines if "-DOCSTART-" not in line.text]
    rows = [(line, cells) for line, cells in rows if cells[1:] and any(map(is_tag, cells[first:]))]
    width = Counter(len(cells) for _, cells in rows).most_common(1)
    return [(line, cells) for line, cells in rows if len(cells) == width[0][0]]


def _find_layout(head: Sequence[Line]) -> Layout:
    separator = max(_SEPARATORS, key=lambda separator: len(_tagged_rows(head, separator)))
    rows = _tagged_rows(head, separator)
    if not rows:
        raise head[0].fault(
            f"no line here has a token and then a tag. {TAG_HINT} Raw text needs a .txt name."
        )
    first = rows[0][0]
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    above = [line for line in head if line.number < first.number]
    token, tag, sentence, first_line = _from_header(above, separator, columns) or (
        *_from_values(first, columns),
        None,
        _after_title(above, first),
    )
    prefix = _LANGUAGE_PREFIX.match(columns[token][0])
    shared = len(rows) > 1 and prefix and all(x.startswith(prefix[0]) for x in columns[token])
    opening = prefix[0] if prefix and shared else ""
    return Layout(separator, len(columns), token, tag, sentence, opening, first_line)


def _from_header(
    above: Sequence[Line], separator: str, columns: Sequence[Sequence[str]]
) -> tuple[int, int, int | None, int] | None:
    for line in above:
        names = [cell.lower() for cell in _cells(line.text, separator)][: len(columns)]
        tokens = [i for i, name in enumerate(names) if name in _TOKEN_HEADINGS]
        tags = [i for i, name in enumerate(names) if name in _TAG_HEADINGS]
        tags = [i for i in tags if _is_tag_column(columns[i])]
        if len(tokens) == 1 and len(tags) == 1:
            numbers = (i for i, name in enumerate(names) if _SENTENCE_HEADING.fullmatch(name))
            return tokens[0], tags[0], next(numbers, None), line.number + 1
    return None


def _from_values(first: Line, columns: Sequence[Sequence[str]]) -> tuple[int, int]:
    tags = [i for i, column in enumerate(columns) if i and _is_tag_column(column)]
    if len(tags) > 1:
        tags = [i for i in tags if _CHUNK_TAGS.isdisjoint(columns[i])]
    if len(tags) != 1:
        raise first.fault(
            'it is not clear which column has the entity tags. Add a header that calls one "token" '
            'and one "tag".'
        )
    numbered = tags[0] > 1 and all(value.isdigit() for value in columns[0])
    return int(numbered), tags[0]


def _is_tag_column(values: Sequence[str]) -> bool:
    return 2 * sum(map(is_tag, values)) > len(values)


def _after_title(above: Sequence[Line], first: Line) -> int:
    """Where the first sentence starts. Only a blank line tells a title from a faulty row."""
    start = first.number
    for line in reversed(above):
        if line.number == start - 1:
            start -= 1
    return start
