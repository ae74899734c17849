"""Soft labels without the entities that the teacher doubts.

Away from its source language a teacher finds too many entities, and most of those that it
hesitates over are wrong. A student that copies the hesitation still tags them.
"""

from collections import defaultdict

from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..errors import check_range
from ..text import tags
from .mending import mend, with_entities

# A poor teacher doubts nearly everything, and a good one may doubt all of a rare label.
_AT_MOST_ONE_IN = 3


@registry.misc("spacy-denkd.mend.v3")
def create_mend_v3(max_doubt: float = 0.1) -> LabelStep:
    """Mend the labels as version 1 does, and then prune them."""
    check_range("max_doubt", max_doubt, 0, 1)
    return lambda corpus: prune(mend(corpus), max_doubt)


def prune(corpus: list[Labelled], max_doubt: float) -> list[Labelled]:
    """An entity's doubt is the mean probability of O among its words."""
    doubts = [
        {x: soft.probabilities[x[0] : x[1], tags.OUTSIDE].mean() for x in soft.entities()}
        for _, soft in corpus
    ]
    by_label = defaultdict(list)
    for found in doubts:
        for (_, _, label), doubt in found.items():
            by_label[label].append(doubt)
    limits = {
        label: max(max_doubt, sorted(values, reverse=True)[len(values) // _AT_MOST_ONE_IN])
        for label, values in by_label.items()
    }
    return [
        (doc, with_entities(soft, found, [x for x in found if found[x] <= limits[x[2]]]))
        for (doc, soft), found in zip(corpus, doubts, strict=True)
    ]
