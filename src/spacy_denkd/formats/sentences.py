"""Docs of a size to train on."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..pipeline.sentences import sentences_of
from ..text.splitting import PARAGRAPH_END
from ..text.tags import IOB_BEGIN, IOB_INSIDE
from ..text.words import has_running
from .records import Record
from .text import tokenise

# A training batch holds the activations of all its words, so its docs have to be bounded.
MAX_TOKENS = 150


def sentences(doc: Doc, nlp: Language) -> Iterator[Doc]:
    """A doc for each sentence, with its entities. No cut falls inside one."""
    inside = doc.to_array("ENT_IOB") == IOB_INSIDE
    for start, end in pairwise([*sentences_of(nlp).starts(doc), len(doc)]):
        while start < end:
            parts = -((end - start) // -MAX_TOKENS)
            cut = start + (end - start) // parts
            if cut < end:  # at a space, if one is near: that is how Thai ends a sentence
                near = range(cut, (start + cut) // 2, -1)
                cut = next((i for i in near if doc[i - 1].whitespace_), cut)
            while cut < end and inside[cut]:
                cut += 1
            yield _part(doc, start, cut)
            start = cut


def raw_sentences(record: Record, nlp: Language) -> Iterator[Doc]:
    """Of a record's text as `nlp` cuts it, with single spaces."""
    paragraphs = (" ".join(part.split()) for part in PARAGRAPH_END.split(record.text))
    for text in filter(None, paragraphs):
        yield from sentences(tokenise(record.line, text, nlp), nlp)


def cut_as_tagged(doc: Doc, nlp: Language, *, only_unspaced: bool = False) -> Doc:
    """With the same entities, and each word cut further where `nlp` would cut it.

    A model that learns one tag for a Chinese word, or for l'Espagne, has none for its later parts.
    """
    if only_unspaced and not has_running(doc.text):
        return doc
    starts = {token.idx for token in nlp.make_doc(doc.text)}
    words, spaces, values = [], [], []
    for token in doc:
        text = token.text
        may_cut = len(text.split()) == 1 and (not only_unspaced or has_running(text))
        cuts = [i for i in range(1, len(text)) if may_cut and token.idx + i in starts]
        later = IOB_INSIDE if token.ent_iob == IOB_BEGIN and token.ent_type else token.ent_iob
        words += [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
        spaces += [*[False] * len(cuts), bool(token.whitespace_)]
        values += [(token.ent_iob, token.ent_type), *[(later, token.ent_type)] * len(cuts)]
    if len(words) == len(doc):
        return doc
    cut = Doc(doc.vocab, words=words, spaces=spaces)
    return cut.from_array(["ENT_IOB", "ENT_TYPE"], np.array(values, dtype=np.uint64))  # type: ignore[arg-type]


def _part(doc: Doc, start: int, end: int) -> Doc:
    """Span.as_doc takes time in proportion to the whole doc."""
    tokens = doc[start:end]
    spaces = [*(bool(token.whitespace_) for token in tokens[:-1]), False]
    part = Doc(doc.vocab, words=[token.text for token in tokens], spaces=spaces)
    if any(token.ent_iob for token in tokens):
        values = np.array([(token.ent_iob, token.ent_type) for token in tokens], dtype=np.uint64)
        part.from_array(["ENT_IOB", "ENT_TYPE"], values)  # type: ignore[arg-type]
    return part
