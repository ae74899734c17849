"""For `pick --label`: the sentences whose words are most like a few seeds of that label."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats.records import Record
from ..formats.sentences import raw_sentences
from ..pipeline.exported import Exported
from ..pipeline.recogniser import Recogniser
from ..pipeline.tagging import find_component
from .likeness import Likeness, Seeds, word_vectors

_OPENING_SENTENCES = 5000  # in which the seeds are looked for
_SHOWN = 300  # of those with a seed, and of all
_ALIKE = 0.95  # the share of the words that count as unlike the seeds


def opening(records: Iterator[Record], nlp: Language) -> tuple[list[Doc], Iterator[Record]]:
    """The first sentences, and all the records."""
    docs: list[Doc] = []
    first = []
    while len(docs) < _OPENING_SENTENCES and (record := next(records, None)):
        first.append(record)
        docs += islice(raw_sentences(record, nlp), _OPENING_SENTENCES)
    return docs, chain(first, records)


class Search:
    """It marks the seeds alone, so that the corrected file knows just their label."""

    def __init__(self, nlp: Language, names: Sequence[Doc], text: Sequence[Doc]) -> None:
        student, label = find_component(nlp, Recogniser), names[0][0].ent_type_
        if isinstance(student, Exported) and label not in student.labels:
            raise DenkdError(
                f"An export scores only its own labels, so it cannot look for {label}. "
                "Name the pipeline that it was made from."
            )
        self.tok2vec = student.model.get_ref("tok2vec")
        self.seeds = Seeds(names)
        # A seed that the text lacks is read alone.
        holding = [doc for doc in text if self.seeds(doc)][:_SHOWN] or list(names[:_SHOWN])
        known = [
            vectors[span.start : span.end]
            for doc, vectors in zip(holding, word_vectors(self.tok2vec, holding), strict=True)
            for span in self.seeds(doc)
        ]
        usual = np.concatenate([*word_vectors(self.tok2vec, text[:: 1 + len(text) // _SHOWN])])
        self.likeness = Likeness(np.concatenate(known), usual)
        self.least = np.quantile(self.likeness(usual), _ALIKE)

    def __call__(self, docs: list[Doc]) -> Iterable[tuple[Doc, Sequence[float]]]:
        for doc, vectors in zip(docs, word_vectors(self.tok2vec, docs), strict=True):
            doc.set_ents(self.seeds(doc))
            yield doc, np.maximum(0, self.likeness(vectors) - self.least).tolist()
