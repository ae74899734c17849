"""Raw text: a paragraph on each line, or wrapped to a width with blank lines between."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ..support.batching import by_size
from .lines import Line
from .records import Record

_WRAPPED_WIDTHS = range(50, 133)
_PARAGRAPH_CHARACTERS = 100_000


def read_text(head: Sequence[Line], lines: Iterable[Line]) -> Iterator[Record]:
    wrapped = _is_wrapped(head)
    for has_text, block in groupby(lines, key=lambda line: bool(line.text.strip())):
        if has_text:
            limit = _PARAGRAPH_CHARACTERS if wrapped else 0
            for part in by_size(block, lambda line: len(line.text), limit):
                yield Record(part[0], "\n".join(line.text for line in part))


def tokenise(line: Line, text: str, nlp: Language) -> Doc:
    if len(text) > nlp.max_length:
        raise line.fault(f"a text may have {nlp.max_length:,} characters at most. Split it.")
    return nlp.make_doc(text)


def _is_wrapped(head: Sequence[Line]) -> bool:
    """Whether lines end because they are full, and sentences run on into the next."""
    width = max((len(line.text.rstrip()) for line in head), default=0)
    pairs = [(a.text.rstrip(), b.text) for a, b in pairwise(head) if b.number == a.number + 1]
    ends = (*Sentencizer.default_punct_chars, *"\"'»”)")
    full = [(a, b) for a, b in pairs if len(a) + 1 + len(b.split()[0]) > width - 4]
    run_on = [b for a, b in full if not a.endswith(ends)]
    return (
        width in _WRAPPED_WIDTHS
        and len(full) > 0.8 * len(pairs)
        and len(run_on) > 0.5 * len(pairs)
        and any(not b.lstrip()[0].isupper() for b in run_on)
    )
