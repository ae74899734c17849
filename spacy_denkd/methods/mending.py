"""What the spelling of the target text says about soft labels. It needs no gold label.

A teacher knows the source language's habits. Elsewhere it takes an article or an
adjective for the start of a name, and begins or ends a name in the middle of a word.
"""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..pipeline.targets import SoftLabels
from ..text import tags
from ..text.characters import is_unspaced
from ..text.tags import Entity

_CAPITALISED_SHARE = 0.85


@registry.misc("spacy-denkd.mend.v1")
def create_mend_v1() -> LabelStep:
    return mend


def mend(corpus: list[Labelled]) -> list[Labelled]:
    capitalised = capitalised_labels(corpus)
    return [(doc, mended(doc, soft, capitalised)) for doc, soft in corpus]


def capitalised_labels(labelled: Iterable[Labelled]) -> set[str]:
    """The labels whose entities nearly all begin with a capital."""
    total: Counter[str] = Counter()
    capitals: Counter[str] = Counter()
    for doc, soft in labelled:
        for start, _, label in best_entities(soft):
            total[soft.labels[label]] += 1
            capitals[soft.labels[label]] += doc[start].text[0].isupper()
    return {label for label, count in total.items() if capitals[label] > _CAPITALISED_SHARE * count}


def mended(doc: Doc, soft: SoftLabels, capitalised: Collection[str]) -> SoftLabels:
    """The soft labels, made certain at the words where the teacher's entities defy the spelling.

    Entities of one label with no space between them are joined, and those of a
    capitalised label lose the lower-case words that they begin with. One character
    of a script without spaces is a piece of a word, and no entity.
    """
    found = best_entities(soft)
    joined: list[Entity] = []
    for start, end, label in found:
        if joined and joined[-1][1:] == (start, label) and not doc[start - 1].whitespace_:
            start = joined.pop()[0]
        joined.append((start, end, label))
    kept: list[Entity] = []
    for start, end, label in joined:
        if soft.labels[label] in capitalised:
            start = next((i for i in range(start, end) if not doc[i].is_lower), end)
        if start < end and not is_unspaced(doc[start:end].text):
            kept.append((start, end, label))
    before, after = (tags.path_of(entities, len(doc)) for entities in (found, kept))
    certain = np.eye(soft.probabilities.shape[1], dtype=np.float32)[after]
    is_changed = before != after
    return soft._replace(
        probabilities=np.where(is_changed[:, None], certain, soft.probabilities),
        variance=np.where(is_changed, 0, soft.variance),
    )


def best_entities(soft: SoftLabels) -> list[Entity]:
    scores = np.log(np.maximum(soft.probabilities, np.finfo(np.float32).tiny))
    return tags.entities(tags.best_path(scores, [len(scores)]))
