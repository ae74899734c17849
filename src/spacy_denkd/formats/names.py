"""A table of known names: the name, and then its label."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import DenkdError
from .layout import SEPARATORS, cells_of
from .lines import Line, peek, read_lines
from .locations import open_files
from .reading import Reading, Tally
from .workbooks import sheet_lines

MAX_NAMES = 200_000
_NAME_LINES = 5
_LABEL_HEADINGS = {"label", "type", "tag", "category", "class", "entity_type", "entity type"}


def name_doc(doc: Doc, label: str) -> Doc:
    doc.ents = [Span(doc, 0, len(doc), label)]
    return doc


def spelt(label: str, spellings: dict[str, str]) -> str:
    """As it was first written. `spellings` has each label by its lower case, and gains new ones."""
    label = unicodedata.normalize("NFKC", label).strip(". ")
    return spellings.setdefault(label.casefold(), label)


def read_names(name: str, nlp: Language, reading: Reading, spellings: dict[str, str]) -> list[Doc]:
    """A doc for each name. The whole doc is the entity."""
    tally = Tally()
    docs: list[Doc] = []
    for file in open_files(name, [], "train", tally, any_suffix=False):
        if file.suffix == ".xlsx":
            head, lines = peek(sheet_lines(file.name, file.stream, tally))
        else:
            head, lines = peek(read_lines(file.name, file.stream, reading.encoding_of(name)))
        widths = {x: sum(len(cells_of(line.text, x)) > 1 for line in head) for x in SEPARATORS[:-1]}
        separator = max(widths, key=widths.__getitem__)
        headings = (
            cell.lower() for line in head[:5] for cell in cells_of(line.text, separator)[:1]
        )
        is_reversed = not _LABEL_HEADINGS.isdisjoint(headings)
        rows = list(islice(_rows(lines, separator), MAX_NAMES + 1))
        if len(rows) + len(docs) > MAX_NAMES:
            raise rows[-1][0].fault(f"a list may have {MAX_NAMES:,} names. Keep the commonest.")
        pairs = [(line, cells[:2][:: -1 if is_reversed else 1]) for line, cells in rows if cells]
        uses = Counter(cells[1].casefold() for _, cells in pairs if cells[1:])
        for line, cells in pairs:
            heading = cells[1].casefold() if cells[1:] else ""
            is_lone = uses[heading] == 1 < len(uses) and not cells[1].isupper()
            is_heading = heading in _LABEL_HEADINGS or (is_lone and heading not in spellings)
            if not docs and (not cells[1:] or is_heading):
                tally.remark("Left out {} line(s) as a title or header", line)
            elif len(cells) < 2 or not cells[0] or not cells[1].strip(". "):
                raise line.fault("the row needs a name and then its label, such as: Lima,LOC")
            elif label := reading.labels(cells[1]):
                label = spelt(label, spellings)
                docs.append(name_doc(nlp.make_doc(" ".join(cells[0].split())), label))
                tally.read["name(s)"] += 1
            else:
                tally.remark("Ignored {} name(s)", line)
    if not docs:
        raise DenkdError(f"{name} has no name. Write rows such as Lima,LOC.")
    tally.say(name)
    return docs


def _rows(lines: Iterator[Line], separator: str) -> Iterator[tuple[Line, list[str]]]:
    """A name in quotes may run over several lines."""
    mark = re.escape(separator)
    is_open = re.compile(rf'(^|{mark}) *"([^"\t]|"")*\Z').search
    for line in lines:
        text = line.text
        while text.count('"') % 2 and is_open(text):
            if (following := next(lines, None)) is None or text.count("\n") == _NAME_LINES:
                raise line.fault('the quotes of this row do not close. Inside them, write " as "".')
            text += "\n" + following.text
        if text != line.text:
            yield line, [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
        elif text.strip():
            yield line, cells_of(text, separator)
