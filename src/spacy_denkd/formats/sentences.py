"""Docs of a size to train on."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ..text.characters import has_unspaced
from ..text.tags import IOB_BEGIN, IOB_INSIDE
from .records import Record
from .text import tokenise

# A training batch holds the activations of all its words, so its docs have to be bounded.
MAX_TOKENS = 150

_SENTENCIZER = Sentencizer()


def sentences(doc: Doc) -> Iterator[Doc]:
    """A doc for each sentence, with its entities. No cut falls inside one."""
    [guesses] = _SENTENCIZER.predict([doc])
    starts = {_with_opening_marks(doc, i) for i, is_start in enumerate(guesses) if is_start}
    inside = doc.to_array("ENT_IOB") == IOB_INSIDE
    edges = [0, *(i for i in sorted(starts) if i and not inside[i]), len(doc)]
    for start, end in pairwise(edges):
        while start < end:
            parts = -((end - start) // -MAX_TOKENS)
            cut = start + (end - start) // parts
            while cut < end and inside[cut]:
                cut += 1
            yield _part(doc, start, cut)
            start = cut


def raw_sentences(record: Record, nlp: Language) -> Iterator[Doc]:
    """Of a record's text, as the tokenizer of `nlp` cuts it."""
    return sentences(tokenise(record.line, " ".join(record.text.split()), nlp))


def cut_as_tagged(doc: Doc, nlp: Language, *, only_unspaced: bool = False) -> Doc:
    """With the same entities, and each word cut further where `nlp` would cut it.

    A model that learns one tag for a Chinese word, or for l'Espagne, has none for its later parts.
    """
    if only_unspaced and not has_unspaced(doc.text):
        return doc
    starts = {token.idx for token in nlp.make_doc(doc.text)}
    words, spaces, values = [], [], []
    for token in doc:
        text = token.text
        may_cut = len(text.split()) == 1 and (not only_unspaced or has_unspaced(text))
        cuts = [i for i in range(1, len(text)) if may_cut and token.idx + i in starts]
        later = IOB_INSIDE if token.ent_iob == IOB_BEGIN and token.ent_type else token.ent_iob
        words += [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
        spaces += [*[False] * len(cuts), bool(token.whitespace_)]
        values += [(token.ent_iob, token.ent_type), *[(later, token.ent_type)] * len(cuts)]
    if len(words) == len(doc):
        return doc
    cut = Doc(doc.vocab, words=words, spaces=spaces)
    return cut.from_array(["ENT_IOB", "ENT_TYPE"], np.array(values, dtype=np.uint64))  # type: ignore[arg-type]


def _with_opening_marks(doc: Doc, start: int) -> int:
    """spaCy leaves the ¿ or « that opens a sentence at the end of the one before."""
    first = start
    while first and doc[first - 1].is_punct and not doc[first - 1].whitespace_:
        first -= 1
    return first if first and doc[first - 1].whitespace_ else start


def _part(doc: Doc, start: int, end: int) -> Doc:
    """Span.as_doc takes time in proportion to the whole doc."""
    tokens = doc[start:end]
    spaces = [*(bool(token.whitespace_) for token in tokens[:-1]), False]
    part = Doc(doc.vocab, words=[token.text for token in tokens], spaces=spaces)
    if any(token.ent_iob for token in tokens):
        values = np.array([(token.ent_iob, token.ent_type) for token in tokens], dtype=np.uint64)
        part.from_array(["ENT_IOB", "ENT_TYPE"], values)  # type: ignore[arg-type]
    return part
