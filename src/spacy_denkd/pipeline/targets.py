"""What a component learns from an `Example`: gold tags or soft labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ORTH
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import DenkdError
from ..text.pieces import visible
from ..text.tags import Bools, Floats, Ints, tag_names

MISSING = -1
_SOFT_LABELS = "spacy_denkd.soft_labels"
_IOB2 = {"B": "B", "U": "B", "I": "I", "L": "I"}


class SoftLabels(NamedTuple):
    labels: Sequence[str]
    probabilities: Floats  # (words, tags of these labels)
    variance: Floats  # (words,)
    arrays: Mapping[str, Floats] = {}  # all that was stored for the words, by name

    def over(self, labels: Sequence[str]) -> Floats:
        """The probabilities in the tag order of `labels`, which include our own."""
        tags = tag_names(labels)
        spread = np.zeros((len(self.variance), len(tags)), dtype=np.float32)
        spread[:, [tags.index(tag) for tag in tag_names(self.labels)]] = self.probabilities
        return spread


def stored(soft: SoftLabels, name: str) -> Floats:
    if name not in soft.arrays:
        raise DenkdError(
            f'The student reads "{name}" from its soft labels, which lack it. Label the text with '
            "a teacher of the same method, and leave out the label steps that add sentences."
        )
    return soft.arrays[name]


def set_soft_labels(doc: Doc, soft: SoftLabels) -> None:
    doc.user_data[_SOFT_LABELS] = soft


def get_soft_labels(doc: Doc) -> SoftLabels | None:
    return doc.user_data.get(_SOFT_LABELS)


def is_raw(example: Example) -> bool:
    """Whether no token has a gold tag, not even O."""
    return not example.reference.has_annotation("ENT_IOB")


def word_mask(docs: Iterable[Doc]) -> Bools:
    """Which tokens print something. The others take no part in tagging."""
    words = (doc.vocab.strings[orth] for doc in docs for orth in doc.to_array(ORTH).tolist())
    return np.array([bool(visible(word)) for word in words], dtype=bool)


def labels_in(examples: Iterable[Example]) -> list[str]:
    found: set[str] = set()
    for example in examples:
        found.update(entity.label_ for entity in example.reference.ents)
        if soft := get_soft_labels(example.reference):
            found.update(soft.labels)
    return sorted(found)


def gold_tags(examples: Sequence[Example], labels: Sequence[str]) -> Ints:
    """A tag for each token: MISSING where it is unannotated, misaligned or blank."""
    ids = {name: i for i, name in enumerate(tag_names(labels))}
    names = (
        tag and _IOB2.get(tag[0], tag[0]) + tag[1:]
        for example in examples
        for tag in example.get_aligned_ner()
    )
    tags = np.array([ids.get(name, MISSING) for name in names], dtype=int)
    tags[~word_mask(example.predicted for example in examples)] = MISSING
    return tags
