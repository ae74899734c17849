"""What a component learns from an `Example`: gold tags or soft labels."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import DenkdError
from ..text.pieces import visible
from ..text.tags import (
    IOB_OUTSIDE,
    OUTSIDE,
    Bools,
    Entity,
    Floats,
    Ints,
    best_path,
    entities,
    tag_names,
)
from ..text.tokens import words_of

MISSING = -1
_SOFT_LABELS = "spacy_denkd.soft_labels"
_KNOWS = "spacy-denkd knows "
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

    def entities(self, least: float = 0.0) -> list[Entity]:
        """Those of the best legal tags, if each of their words is at least so sure."""
        scores = np.log(np.maximum(self.probabilities, np.finfo(np.float32).tiny))
        found = entities(best_path(scores, [len(scores)]))
        return [x for x in found if self.probabilities[x[0] : x[1]].max(axis=1).min() >= least]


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
    words = (word for doc in docs for word in words_of(doc))
    return np.array([bool(visible(word)) for word in words], dtype=bool)


def labels_in(examples: Iterable[Example]) -> list[str]:
    found: set[str] = set()
    for example in examples:
        found.update(entity.label_ for entity in example.reference.ents)
        if soft := get_soft_labels(example.reference):
            found.update(soft.labels)
    return sorted(found)


def know_only(doc: Doc, labels: Iterable[str]) -> None:
    """Make each O of the doc say "none of these labels", and nothing of any other.

    The mark is the token's `ent_id`, which spaCy keeps when it slices, aligns or stores a doc.
    """
    mark = doc.vocab.strings.add(_KNOWS + json.dumps(sorted(labels)))
    for i in np.flatnonzero(doc.to_array(ENT_IOB) == IOB_OUTSIDE).tolist():
        doc[i].ent_id = mark


def is_partial(doc: Doc) -> bool:
    return bool(_marks(doc))


def known_by_all(docs: Iterable[Doc], labels: Iterable[str]) -> set[str]:
    """Those of the labels that no doc leaves open."""
    return set(labels).intersection(*map(_known, {mark for doc in docs for mark in _marks(doc)}))


def _marks(doc: Doc) -> list[str]:
    texts = (str(doc.vocab.strings[x]) for x in set(doc.to_array(ENT_ID).tolist()) - {0})
    return [text for text in texts if text.startswith(_KNOWS)]


def _known(mark: str) -> list[str]:
    return json.loads(mark.removeprefix(_KNOWS))


def allowed_tags(examples: Sequence[Example], labels: Sequence[str]) -> Bools:
    """(tokens, tags): those that the annotation allows. Where it has none, that is all."""
    names = tag_names(labels)
    ids, parts = {name: i for i, name in enumerate(names)}, []
    for example in examples:
        allowed = np.ones((len(example.predicted), len(names)), dtype=bool)
        marks = example.get_aligned("ENT_ID", True) if is_partial(example.reference) else ()
        for i, tag in enumerate(example.get_aligned_ner()):
            if (own := ids.get(tag and _IOB2.get(tag[0], tag[0]) + tag[1:])) is not None:
                allowed[i] = False
                if own == OUTSIDE and marks:
                    # A token that spans several of the reference's may have no mark of its own.
                    is_marked = (marks[i] or "").startswith(_KNOWS)
                    known = _known(marks[i]) if is_marked else ()
                    allowed[i] = [name[2:] not in known for name in names]
                allowed[i, own] = True
        parts.append(allowed)
    return np.concatenate(parts) | ~word_mask(x.predicted for x in examples)[:, None]


def sole_tags(allowed: Bools) -> Ints:
    """Each token's tag, or MISSING where several are allowed."""
    return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), MISSING)
