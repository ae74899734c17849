"""Known names, as evidence for the soft labels and as new names for old sentences."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, registry

from ..corpora.store import Labelled, LabelStep
from ..errors import DenkdError, check_range
from ..formats.docbin import read_docbin
from ..text import tags
from .mending import SURE


@registry.misc("spacy-denkd.names.v1")
def create_names_v1(path: Path | None, odds: float = 20.0, swaps: float = 0.3) -> LabelStep:
    """`path` is a DocBin in which each doc is one entity."""
    check_range("odds", odds, 1)
    check_range("swaps", swaps, 0, 1)

    def step(corpus: list[Labelled]) -> list[Labelled]:
        if path is None:
            raise DenkdError('The names have no "path". Set names in [paths], or --paths.names.')
        vocab, labels = corpus[0][0].vocab, corpus[0][1].labels
        names: dict[str, list[Doc]] = {label: [] for label in labels}
        for doc in read_docbin(Path(path), vocab):
            names.get(doc[0].ent_type_, []).append(doc)
        matcher = PhraseMatcher(vocab)
        for label, docs in names.items():
            matcher.add(label, docs)
        corpus = [_with_evidence(labelled, matcher, odds) for labelled in corpus]
        chosen = (labelled for labelled in corpus if random.random() < swaps)
        spans = [[doc[:] for doc in docs] for docs in names.values()]
        swapped = (_swapped(x, x[1].entities(SURE), spans) for x in chosen)
        return [*corpus, *(new for some in swapped for new in some)]

    return step


@registry.misc("spacy-denkd.swap_names.v1")
def create_swap_names_v1(copies: int = 1, most: int | None = None) -> LabelStep:
    """Add copies of each sentence with a name from another, so a student learns from context."""
    check_range("copies", copies, 0, 100)

    def step(corpus: list[Labelled]) -> list[Labelled]:
        distinct: list[dict[str, Span]] = [{} for _ in corpus[0][1].labels]
        sure = [(labelled, labelled[1].entities(SURE)) for labelled in corpus]
        for (doc, _), entities in sure:
            for start, end, label in entities:
                distinct[label][doc[start:end].text] = doc[start:end]
        names = [list(spans.values()) for spans in distinct]
        named = copies * [x for x in sure if x[1]]
        chosen = random.sample(named, most) if most and most < len(named) else named
        return [*corpus, *(new for x in chosen for new in _swapped(*x, names))]

    return step


def _with_evidence(labelled: Labelled, matcher: PhraseMatcher, odds: float) -> Labelled:
    """A match multiplies the odds of its tags, so a teacher that is sure otherwise prevails.

    It says nothing inside a longer entity: Lima is a place, and Banco de Lima is not.
    """
    doc, soft = labelled
    matches = matcher(doc, as_spans=True)
    longest = {(span.start, span.end) for span in filter_spans(matches)}
    found, weights = soft.entities() if matches else [], np.ones_like(soft.probabilities)
    for span in matches:
        is_inside = any(
            a <= span.start and span.end <= b and b - a > len(span) for a, b, _ in found
        )
        if (span.start, span.end) in longest and not is_inside:
            path = tags.path_of([(0, len(span), soft.labels.index(span.label_))], len(span))
            weights[np.arange(span.start, span.end), path] = odds
    weighed = soft.probabilities * weights
    return doc, soft._replace(probabilities=weighed / weighed.sum(axis=1, keepdims=True))


def _swapped(
    labelled: Labelled, entities: Sequence[tags.Entity], names: Sequence[Sequence[Span]]
) -> Iterator[Labelled]:
    """The sentence with a known name in the place of one of these entities, if any fits."""
    doc, soft = labelled
    if fitting := [entity for entity in entities if names[entity[2]]]:
        start, end, label = random.choice(fitting)
        name = random.choice(names[label])
        certain = tags.certain(tags.path_of([(0, len(name), label)], len(name)), soft.labels)
        probabilities, variance = (
            np.concatenate([array[:start], new, array[end:]])
            for array, new in ((soft.probabilities, certain), (soft.variance, 0 * certain[:, 0]))
        )
        changed = soft._replace(probabilities=probabilities, variance=variance, arrays={})
        yield with_name(doc[start:end], name), changed


def with_name(place: Span, name: Span) -> Doc:
    """The words of the doc that `place` is in, with the name there."""
    doc, before = place.doc, place.doc[: place.start]
    words = [token.text for token in (*before, *name, *doc[place.end :])]
    spaces = [bool(t.whitespace_) for t in (*before, *name[:-1], *doc[place.end - 1 :])]
    return Doc(doc.vocab, words=words, spaces=spaces)
