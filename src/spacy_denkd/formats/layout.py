"""Which column of a file holds the tokens and which the tags, as its first lines show."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from .lines import Line
from .tagged import is_tag, parse_tag

# A space comes last, because it also parts the cells of "Lima, B-LOC".
SEPARATORS = ("\t", ",", ";", "|", " ")
_TOKEN_HEADINGS = {"token", "tokens", "word", "words", "form", "text"}
_TAG_HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "entity", "iob"}
_TAG_HEADINGS |= {"ne-coarse-lit"}  # HIPE's
_SENTENCE_HEADING = re.compile(r"sent(ence)?[ _-]?(#|id|idx|no|number)?")
_CHUNK_TAGS = {"B-NP", "I-NP", "B-VP", "I-VP", "B-NC", "I-NC"}
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,6}(-[a-z]+)*:")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_UNMISTAKABLE = re.compile(r"[BI][-_][A-Z]{2}.*|[A-Z]{3}.*[-_][BI]")
_COMMENT = re.compile(r"# \S+ \S|## \S+\s+\S")
_MANY_ROWS = 10
_LONGEST_ROW = 50_000  # characters

Row = tuple[Line, list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    rows: Sequence[Row]  # those of the first lines that have the usual width
    tag: int
    token: int = 0
    sentence: int | None = None
    header: Line | None = None
    doubt: bool = False  # several columns could hold the tags
    is_most: bool = True  # of the lines

    @property
    def width(self) -> int:
        return len(self.rows[0][1])

    @property
    def tags(self) -> set[str]:
        return {cells[self.tag] for _, cells in self.rows if is_tag(cells[self.tag], bare=True)}

    @property
    def prefix(self) -> str:
        """WikiANN writes its language before every token."""
        words = [cells[self.token] for _, cells in self.rows]
        match = _LANGUAGE_PREFIX.match(words[0])
        is_shared = match and len(words) > 1 and all(x.startswith(match[0]) for x in words)
        return match[0] if match and is_shared else ""

    @property
    def holds_texts(self) -> bool:
        """Whether it is rather a table of texts, with a column such as a ward's B-WING."""
        columns = [self.token] if self.header else range(self.width)
        sizes = ([cells[i].count(" ") > 1 for _, cells in self.rows] for i in columns)
        return any(2 * sum(is_long) > len(is_long) for is_long in sizes)

    @property
    def is_spelt(self) -> bool:
        """Whether each character has a row, and the spaces too."""
        rows = [(line, x[self.token]) for line, x in self.rows if is_tag(x[self.tag], bare=True)]
        has_spaces = any(not word and " \t" in line.text for line, word in rows)
        return has_spaces and all(len(word) <= 1 for _, word in rows)

    @property
    def is_likely(self) -> bool:
        """Whether it is more than a sentence with an "o" or an "e-mail" inside."""
        is_plain = self.separator == "\t" or self.tag == self.width - 1 or self.header
        return bool(is_plain or self.is_certain or any(map(_UNMISTAKABLE.fullmatch, self.tags)))

    @property
    def is_certain(self) -> bool:
        """Whether prose could not look like this."""
        if not self.is_most or (len(self.rows) < 2 and self.separator != "\t"):
            return False
        if (self.header and self.separator != " ") or any(map(_UNMISTAKABLE.fullmatch, self.tags)):
            return True
        has_outside = not self.tags.isdisjoint("Oo")
        has_entity = any(
            x.isupper() or x[:2] in ("b-", "i-", "B-", "I-") for x in self.tags - {"O"}
        )
        is_enough = has_outside and (has_entity or len(self.rows) >= _MANY_ROWS)
        return is_enough and (self.separator == "\t" or self.tag == self.width - 1)


def cells_of(text: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    if separator == " ":
        return re.findall(r"[^ \t]+", text.strip())
    cells = [cell.strip() for cell in text.split(separator)]
    if separator == "\t":
        cells = _unquoted(cells) if '"' in text else cells
    elif len(cells) == 3 and cells[:2] == ["", ""] and is_tag(cells[2]):
        cells = [separator, cells[2]]  # the token is the separator, and has no quotes
    elif '"' in text:
        with suppress(csv.Error):
            reader = csv.reader([text], delimiter=separator, strict=True, skipinitialspace=True)
            cells = [cell.strip() for cell in next(reader)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(cells: list[str]) -> list[str]:
    """Between tabs, quotes belong to the token, unless a spreadsheet had a reason to add them."""
    is_all = all(x == '""' or x.isdigit() or _QUOTED.fullmatch(x) for x in cells if x)
    plain = []
    for cell in cells:
        match = _QUOTED.fullmatch(cell)
        if (is_all and cell.startswith('"')) or (match and re.search('[",]', match[1])):
            cell = cell[1:-1].replace('""', '"').strip()
        plain.append(cell)
    return plain


def find_layout(head: Sequence[Line]) -> Layout | None:
    """With the first separator under which most lines have a tag, or else with the best."""
    lines = [x for x in head if "-DOCSTART-" not in x.text and not _COMMENT.match(x.text)]
    lines = [line for line in lines if line.text.strip(',;" \t')]
    lines = [x if len(x.text) < _LONGEST_ROW else x._replace(text="long") for x in lines]
    found = [layout for x in SEPARATORS if (layout := _layout(lines, x)) and layout.is_likely]
    most = (layout for layout in found if layout.is_most)
    return next(most, max(found, key=lambda layout: len(layout.rows), default=None))


def _layout(lines: Sequence[Line], separator: str) -> Layout | None:
    every = [(line, cells_of(line.text, separator)) for line in lines]
    tagged = [(line, x) for line, x in every if any(x[:-1]) and any(map(is_tag, x))]
    if not tagged:
        return None
    [(width, _)] = Counter(len(cells) for _, cells in tagged).most_common(1)
    headers = (x for x in every if x[0].number <= tagged[0][0].number and _is_header(x[1]))
    header, headings = next(headers, (None, []))
    every = [row for row in every if not header or row[0].number > header.number]
    rows = [(line, cells) for line, cells in every if len(cells) == width]
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    tags = [i for i, column in enumerate(columns) if _is_tag_column(column)]
    names = [name.lower() for name in headings[:width]]
    named = [i for i in tags if names[i:] and names[i] in _TAG_HEADINGS]
    tokens = [i for i, name in enumerate(names) if name in _TOKEN_HEADINGS]
    if len(named) == len(tokens) == 1:
        sentences = (i for i, name in enumerate(names) if _SENTENCE_HEADING.fullmatch(name))
        return Layout(separator, rows, named[0], tokens[0], next(sentences, None), header)

    # A tag in the first cell is no sign by itself: many a Portuguese sentence opens with "O".
    if tags == [0] and width == 2 and any(map(_UNMISTAKABLE.fullmatch, columns[0])):
        return Layout(separator, rows, 0, 1, is_most=2 * len(rows) > len(every))
    tags = [i for i in tags if i]
    tags = [i for i in tags if _CHUNK_TAGS.isdisjoint(columns[i])] or tags
    if not tags:
        return None
    tag = tags[0]
    token = next((i for i in range(tag - 1) if not _is_id_column(columns[i])), tag - 1)
    is_grouped = token > 0 and _names_sentences(rows)
    # After its tag, Universal NER has the one from a corpus's earlier release, and an annotator.
    is_universal = (width, token, tags) == (5, 1, [2, 3]) and all(map(str.isdigit, columns[0]))
    fitting = [x for _, x in every if any(is_tag(cell, bare=True) for cell in x[1:])]
    return Layout(
        *(separator, rows, tag, token, 0 if is_grouped else None, header),
        doubt=len(tags) > 1 and not is_universal,
        is_most=2 * len(rows) > len(fitting) and 2 * len(fitting) > len(every),
    )


def _names_sentences(rows: Sequence[Row]) -> bool:
    """Whether the first column does: it repeats, and changes at most of the blank lines."""
    steps = [(b.number - a.number > 1, x[0] != y[0]) for (a, x), (b, y) in pairwise(rows)]
    within = [changes for is_gap, changes in steps if not is_gap]
    across = [changes for is_gap, changes in steps if is_gap]
    return 2 * sum(within) < len(within) and (not across or 2 * sum(across) > len(across))


def _is_header(cells: Sequence[str]) -> bool:
    names = {cell.lower() for cell in cells}
    return bool(names & _TOKEN_HEADINGS and names & _TAG_HEADINGS)


def _is_tag_column(values: Sequence[str]) -> bool:
    """Parts of speech look like bare labels, but have no O among them."""
    tags = [tag for value in values if (tag := parse_tag(value))]
    counted = tags if ("O", "") in tags else [tag for tag in tags if tag[0]]
    return 2 * len(counted) > len(values) or (len(values) == 2 and bool(counted))


def _is_id_column(values: Sequence[str]) -> bool:
    is_constant = len(values) > 2 and len(set(values)) == 1
    return is_constant or all(not value or re.search(r"\d", value) for value in values)
