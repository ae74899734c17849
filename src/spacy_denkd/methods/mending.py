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
SURE = 0.8


@registry.misc("spacy-denkd.mend.v1")
def create_mend_v1() -> LabelStep:
    return mend


def mend(corpus: list[Labelled]) -> list[Labelled]:
    capitalised = capitalised_labels(corpus)
    return [(doc, mended(doc, soft, capitalised)) for doc, soft in corpus]


@registry.misc("spacy-denkd.mend.v2")
def create_mend_v2() -> LabelStep:
    return mend_prose


def mend_prose(corpus: list[Labelled]) -> list[Labelled]:
    """Also where the teacher is poor, and takes so many words for names that few have a capital."""
    capitalised, common = capitalised_labels(corpus, SURE), common_words(corpus)
    return [(doc, mended(doc, soft, capitalised, common)) for doc, soft in corpus]


def common_words(corpus: Iterable[Labelled]) -> set[str]:
    """The words that are more often in lower case than not, away from a sentence's start."""
    lead: Counter[str] = Counter()
    for doc, _ in corpus:
        for token in doc[1:]:
            lead[token.lower_] += token.is_lower - token.text[0].isupper()
    return set(+lead)


def capitalised_labels(labelled: Iterable[Labelled], least: float = 0.0) -> set[str]:
    """The labels whose entities nearly all begin with a capital, of those that are `least` sure."""
    total: Counter[str] = Counter()
    capitals: Counter[str] = Counter()
    for doc, soft in labelled:
        for start, _, label in soft.entities(least):
            total[soft.labels[label]] += 1
            capitals[soft.labels[label]] += doc[start].text[0].isupper()
    return {label for label, count in total.items() if capitals[label] > _CAPITALISED_SHARE * count}


def mended(
    doc: Doc, soft: SoftLabels, capitalised: Collection[str], common: Collection[str] | None = None
) -> SoftLabels:
    """The soft labels, made certain at the words where the teacher's entities defy the spelling.

    Entities of one label with no space between them are joined, and those of a
    capitalised label lose the lower-case words that they begin with. One character
    of a script without spaces is a piece of a word, and no entity.

    Given the `common` words, an entity of a capitalised label also loses the lower-case
    words that it ends with, and is dropped if it has only common words.
    """
    found = soft.entities()
    kept: list[Entity] = []
    for start, end, label in joined(doc, found):
        if soft.labels[label] in capitalised:
            start = next((i for i in range(start, end) if not doc[i].is_lower), end)
        if soft.labels[label] in capitalised and common is not None:
            end = next((i for i in range(end, start, -1) if not doc[i - 1].is_lower), start)
            if all(token.lower_ in common or token.is_punct for token in doc[start:end]):
                continue
        if start < end and not is_unspaced(doc[start:end].text):
            kept.append((start, end, label))
    return with_entities(soft, found, kept)


def joined(doc: Doc, entities: Iterable[Entity]) -> list[Entity]:
    """Those of one label that no space parts become one."""
    whole: list[Entity] = []
    for start, end, label in entities:
        if whole and whole[-1][1:] == (start, label) and not doc[start - 1].whitespace_:
            start = whole.pop()[0]
        whole.append((start, end, label))
    return whole


def with_entities(soft: SoftLabels, old: Iterable[Entity], new: Iterable[Entity]) -> SoftLabels:
    """The soft labels, made certain of the `new` entities' tags where those of the `old` differ."""
    before, after = (tags.path_of(entities, len(soft.variance)) for entities in (old, new))
    certain = tags.certain(after, soft.labels)
    is_changed = before != after
    return soft._replace(
        probabilities=np.where(is_changed[:, None], certain, soft.probabilities),
        variance=np.where(is_changed, 0, soft.variance),
    )
