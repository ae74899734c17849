"""How like a few known names each word of a text is, by an encoder's vectors."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans
from thinc.api import Model, to_numpy

from ..support.batching import by_size
from ..text.tags import Floats

_WORDS_AT_ONCE = 2000


class Seeds:
    """Known names, each a doc that is one entity."""

    def __init__(self, names: Sequence[Doc]) -> None:
        self._matcher = PhraseMatcher(names[0].vocab)
        for name in names:
            self._matcher.add(name[0].ent_type_, [name])

    def __call__(self, doc: Doc) -> list[Span]:
        """The longest of the matches that overlap."""
        return filter_spans(self._matcher(doc, as_spans=True))


def word_vectors(tok2vec: Model, docs: Iterable[Doc]) -> Iterator[Floats]:
    """For each doc, from below a tagger's last layers, which forget what kind of word an O is."""
    for batch in by_size(docs, len, _WORDS_AT_ONCE):
        lower = tok2vec.attrs.get("lower_vectors")
        yield from map(to_numpy, lower(tok2vec, batch) if lower else tok2vec.predict(batch))


class Likeness:
    """The cosine between a word and the mean of the known ones, both seen from the usual word."""

    def __init__(self, known: Floats, usual: Floats) -> None:
        self.centre = usual.mean(axis=0)
        self.scale = usual.std(axis=0) + 1e-6
        self.direction = _unit(self._moved(known).mean(axis=0))

    def __call__(self, vectors: Floats) -> Floats:
        return self._moved(vectors) @ self.direction

    def _moved(self, vectors: Floats) -> Floats:
        return _unit((vectors - self.centre) / self.scale)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
