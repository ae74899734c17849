"""From tag scores to a doc's entities, around what earlier components have set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IS_SPACE, SENT_START
from spacy.tokens import Doc, Span

from ..text import tags
from ..text.edges import clean_edges
from ..text.markup import is_address, is_markup
from ..text.splitting import ends_paragraph
from ..text.tags import BEGINS, INSIDES, IOB_BEGIN, IOB_INSIDE, OUTSIDE, Bools, Entity, Floats, Ints
from ..text.tokens import words_of
from .targets import word_mask

DECODINGS = ("viterbi", "argmax")
_is_name = re.compile(r"PER(S|SON)?|ORG(ANI[SZ]ATION)?|LOC(ATION)?|GPE|PS|OG|LC", re.I).fullmatch


@dataclass(frozen=True)
class Found:
    """An entity, in a doc's token offsets."""

    start: int
    end: int
    label: str
    confidence: float


@dataclass(frozen=True)
class Prediction:
    entities: list[Found]
    uncertainty: Floats  # (tokens,)
    mc_variance: Floats | None = None

    @property
    def tags(self) -> list[str]:
        """The IOB2 tag of each token."""
        names = ["O"] * len(self.uncertainty)
        for found in self.entities:
            inner = [f"I-{found.label}"] * (found.end - found.start - 1)
            names[found.start : found.end] = [f"B-{found.label}", *inner]
        return names


class Lattice:
    """The tags that the words of some docs may take, with their scores.

    Blank tokens are left out, so an entity can hold one but never begins or ends with one.
    """

    def __init__(
        self,
        docs: Sequence[Doc],
        scores: Floats,
        labels: Sequence[str],
        *,
        overwrite: bool,
        clean: bool = False,
    ) -> None:
        """scores: log-probabilities, (tokens of all docs, tags). `clean` keeps debris out."""
        self._labels = labels
        self._starts = np.cumsum([0, *map(len, docs)])
        self._tokens = np.flatnonzero(word_mask(docs))
        self._lengths = np.diff(np.searchsorted(self._tokens, self._starts)).tolist()
        taken, breaks = zip(*(_constraints(doc, overwrite) for doc in docs), strict=True)
        # A break before a blank token is also a break before the next word.
        self._breaks = np.diff(np.concatenate(breaks).cumsum()[self._tokens], prepend=0) > 0
        self._scores = scores[self._tokens]
        # To their neighbours, preset and blocked tokens are as good as O: nothing may
        # run into them or out of them.
        self._is_taken = np.concatenate(taken)[self._tokens]
        self._words = self._bar_debris(docs) if clean else None
        self._scores[self._is_taken, OUTSIDE + 1 :] = -np.inf

    def decode(
        self, decoding: str, *, temperature: float = 1.0, min_confidence: float = 0.0
    ) -> list[Prediction]:
        """A prediction for each doc. It leaves out the entities that were set before."""
        scores = self._scores / temperature
        scores[self._breaks, INSIDES] = -np.inf
        marginals = tags.marginals(scores, self._lengths)
        if decoding == "viterbi":
            path = tags.best_path(scores, self._lengths)
        else:
            path = self._scores.argmax(axis=1)
            path[self._breaks & (path > 0) & (path % 2 == 0)] -= 1
        kept: list[tuple[Entity, float]] = []
        for entity in tags.entities(path):
            cleaned = self._cleaned(entity, path)
            if cleaned[0] < cleaned[1]:
                # Either would have given this name.
                either = sum(tags.entity_probability(marginals, x) for x in {entity, cleaned})
                if (confidence := min(1.0, either)) >= min_confidence:
                    kept.append((cleaned, confidence))
        chosen = tags.path_of((entity for entity, _ in kept), len(path))
        # A name's words tend to err together. The marginal takes each as fresh evidence
        # and is too sure, and a word's own softmax ignores the others. Their mean is
        # better calibrated than either.
        own = np.exp((self._scores - self._scores.max(axis=1, keepdims=True)) / temperature)
        right = (marginals + own / own.sum(axis=1, keepdims=True)) / 2
        return self._by_doc(kept, 1 - right[np.arange(len(chosen)), chosen])

    def _bar_debris(self, docs: Sequence[Doc]) -> list[str]:
        """Returns the words. An address may still take a label of the user's own."""
        texts = [word for doc in docs for word in words_of(doc)]
        words = [texts[i] for i in self._tokens.tolist()]
        names = [i for i, tag in enumerate(tags.tag_names(self._labels)) if _is_name(tag[2:])]
        for i, word in enumerate(words):
            if is_markup(word):
                self._is_taken[i] = True
                # The encoder did not see it, so the rest of a name that it parts begins anew.
                if i + 1 < len(words) and not self._breaks[i + 1]:
                    after = self._scores[i + 1]
                    after[BEGINS] = np.logaddexp(after[BEGINS], after[INSIDES])
            elif not word.isalpha() and is_address(word):
                self._scores[i, names] = -np.inf
        return words

    def _cleaned(self, entity: Entity, path: Ints) -> Entity:
        start, end, label = entity
        if self._words is None or all(map(str.isalnum, self._words[start:end])):
            return entity
        # The word after it is context, unless it is another doc's.
        has_next = end < len(path) and not self._breaks[end]
        is_free = has_next and path[end] == OUTSIDE and not self._is_taken[end]
        low, high = clean_edges(self._words[start : end + has_next], end - start, is_free)
        return start + low, start + high, label

    def _by_doc(self, kept: list[tuple[Entity, float]], doubt: Floats) -> list[Prediction]:
        uncertainty = np.zeros(self._starts[-1])
        uncertainty[self._tokens] = doubt
        predictions = [Prediction([], part) for part in np.split(uncertainty, self._starts[1:-1])]
        for (start, end, label), confidence in kept:
            words = self._tokens[start:end]
            first, last = int(words[0]), int(words[-1]) + 1
            if last - first > len(words):
                # A blank token is inside the entity exactly if the word after it is.
                following = words[np.searchsorted(words, np.arange(first, last))]
                uncertainty[first:last] = uncertainty[following]
            doc = int(np.searchsorted(self._starts, first, side="right")) - 1
            offset = int(self._starts[doc])
            found = Found(first - offset, last - offset, self._labels[label], confidence)
            predictions[doc].entities.append(found)
        return predictions


def set_entities(doc: Doc, found: Sequence[Found], *, overwrite: bool) -> list[Span]:
    """Add entities to a doc and return them. Assigning `doc.ents` would unblock tokens."""
    spans = [Span(doc, entity.start, entity.end, entity.label) for entity in found]
    if overwrite:
        for token in doc:  # set_ents would leave the old links on the tokens
            token.ent_kb_id = token.ent_id = 0
        doc.set_ents(spans, default="outside")
    else:
        iob, label = doc.to_array([ENT_IOB, ENT_TYPE]).reshape(-1, 2).T
        blocked = [doc[i : i + 1] for i in np.flatnonzero((iob == IOB_BEGIN) & (label == 0))]
        doc.set_ents([*doc.ents, *spans], blocked=blocked, default="outside")
    return spans


def _constraints(doc: Doc, overwrite: bool) -> tuple[Bools, Bools]:
    """The tokens that are preset or blocked, and the tokens that no entity may run into."""
    iob, sentence, space = doc.to_array([ENT_IOB, SENT_START, IS_SPACE]).reshape(-1, 3).T
    taken = ((iob == IOB_BEGIN) | (iob == IOB_INSIDE)) & (not overwrite)
    breaks = (sentence == 1) | taken
    breaks[:1] = True
    for i in space.nonzero()[0].tolist():
        breaks[i] |= ends_paragraph(doc[i].text)
    return taken, breaks
