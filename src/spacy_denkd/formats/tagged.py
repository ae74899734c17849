"""Docs from words and their tags, in IOB1, IOB2, BIOES, BMES or BILOU, or as bare labels."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..text.characters import is_unspaced
from .lines import Line
from .reading import Tally

TAG_HINT = "Tags look like B-PER, I-PER or O."
_PREFIXED = re.compile(r"([BIESLUM])[-_](\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(\w\S+)[-_]([BIESLUM])", re.IGNORECASE)
_BARE = re.compile(r"[A-Z][A-Z0-9]\w*")

Tag = tuple[str, str]  # a word's place in its entity, which a bare label lacks, and the label


@lru_cache(1000)
def parse_tag(value: str) -> Tag | None:
    if value in ("O", "o"):
        return "O", ""
    if match := _PREFIXED.fullmatch(value):
        return match[1].upper(), match[2]
    if match := _SUFFIXED.fullmatch(value):
        return match[2].upper(), match[1]
    return ("", value) if _BARE.fullmatch(value) and value.isupper() else None


def is_tag(value: str, *, bare: bool = False) -> bool:
    tag = parse_tag(value)
    return tag is not None and (bare or bool(tag[0]))


class TagReader:
    """Reads one file's tags. Its labels are either all bare, or none is."""

    def __init__(self, tally: Tally, is_bare: bool | None = None) -> None:
        self.tally, self.is_bare = tally, is_bare

    def __call__(self, line: Line, value: object) -> Tag:
        if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
            raise line.fault(f"the tag {value} is a number, whose meaning is unknown. {TAG_HINT}")
        tag = parse_tag(value.strip()) if isinstance(value, str) else None
        if tag is None:
            raise line.fault(f'"{str(value)[:80]}" is not a tag. {TAG_HINT}')
        place, label = tag
        if label and self.is_bare is None:
            self.is_bare = not place
        if label and self.is_bare == bool(place):
            raise line.fault(f'"{value}" is unlike the other tags. Give all a B- or I-, or none.')
        if label and not place:
            self.tally.remark("Took {} bare tag(s) to continue a neighbour of their label", line)
        return tag


def tagged_doc(
    vocab: Vocab, words: Sequence[str], tags: Sequence[Tag] | None, text: str | None = None
) -> Doc:
    """A doc with these entities, or without any annotation if `tags` is None.

    The spaces between the words are those of `text`, if the words spell it.
    """
    doc = Doc(vocab, words=list(words), spaces=_spaces(words, text))
    if tags is not None:
        doc.ents = [Span(doc, *entity) for entity in tagged_entities(tags)]
    return doc


def tagged_entities(tags: Sequence[Tag]) -> list[tuple[int, int, str]]:
    found: list[tuple[int, int, str]] = []
    open_label = None
    for i, (place, label) in enumerate(tags):
        if place in ("", "I", "M", "E", "L") and label == open_label:
            found[-1] = (found[-1][0], i + 1, label)
        elif label:
            found.append((i, i + 1, label))
        open_label = label if place in ("", "B", "I", "M") else None
    return found


def _spaces(words: Sequence[str], text: str | None) -> list[bool]:
    if text is not None and "".join(text.split()) == "".join("".join(words).split()):
        spaces, end = [], 0
        for word in words:
            for part in word.split():
                end = text.index(part, end) + len(part)
            spaces.append(text[end : end + 1].isspace())
        return [*spaces[:-1], False]
    return [*(not (is_unspaced(a[-1]) and is_unspaced(b[0])) for a, b in pairwise(words)), False]
