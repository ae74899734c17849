"""Docs from words and their tags, in IOB1, IOB2, BIOES or BILOU."""

import re
from collections.abc import Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..text.characters import is_unspaced

_TAG = re.compile(r"O|[BIESLU]-\S.*", re.IGNORECASE)
TAG_HINT = "Tags look like B-PER, I-PER or O."


def is_tag(value: object) -> bool:
    return isinstance(value, str) and _TAG.fullmatch(value) is not None


def tagged_doc(
    vocab: Vocab, words: Sequence[str], tags: Sequence[str] | None, text: str | None = None
) -> Doc:
    """A doc with these entities, or without any annotation if `tags` is None.

    The spaces between the words are those of `text`, if the words spell it.
    """
    doc = Doc(vocab, words=list(words), spaces=_spaces(words, text))
    if tags is not None:
        doc.ents = [Span(doc, *entity) for entity in _entities(tags)]
    return doc


def _entities(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    found: list[tuple[int, int, str]] = []
    open_label = None
    for i, tag in enumerate(tags):
        prefix, label = tag[0].upper(), tag[2:]
        if prefix in "IEL" and label == open_label:
            found[-1] = (found[-1][0], i + 1, label)
        elif prefix != "O":
            found.append((i, i + 1, label))
        open_label = label if prefix in "BI" else None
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
