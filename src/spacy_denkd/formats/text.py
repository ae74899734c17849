"""Raw text: one text on each line, or on each run of lines between blank ones."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from spacy.language import Language
from spacy.tokens import Doc

from ..support.batching import by_size
from .lines import Line
from .reading import Tally
from .records import Record
from .skimming import RAW_LINES

_PARAGRAPH_CHARACTERS = 100_000


def read_text(lines: Iterable[Line], tally: Tally, *, join_lines: bool) -> Iterator[Record]:
    limit, unit = (_PARAGRAPH_CHARACTERS, "paragraph(s)") if join_lines else (0, RAW_LINES)
    for has_text, block in groupby(lines, key=lambda line: bool(line.text.strip())):
        if has_text:
            for part in by_size(block, lambda line: len(line.text), limit):
                tally.read[unit] += 1
                yield Record(part[0], "\n".join(line.text for line in part))


def tokenise(line: Line, text: str, nlp: Language) -> Doc:
    if len(text) > nlp.max_length:
        raise line.fault(f"a text may have {nlp.max_length:,} characters at most. Split it.")
    return nlp.make_doc(text)
