"""The spelling of the target text as evidence, which moves soft labels in proportion.

Each sign multiplies the odds against a word's being in a name. So a teacher that is sure prevails,
and so does a word that it takes for a name wherever the text has it.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
from spacy.tokens import Doc, Token
from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..text.characters import is_unspaced
from ..text.tags import BEGINS, INSIDES, OUTSIDE, Entity, Floats, begin_tag, inside_tag
from .mending import joined

_SURE = 20  # an entity shows its label's habits in proportion to this power of its probability
_CAPITAL_ODDS = 10  # a label's odds of a capital count so many times
_WORD_ODDS = 20  # against a name that ends inside a word, or is one character of one
_HABIT = 1.25  # the signs count for nothing if the word is in a name in four of five other uses


@registry.misc("spacy-denkd.spelling.v1")
def create_spelling_v1(spare: list[str] | None = None) -> LabelStep:
    return partial(weigh_spelling, spare=spare or ())


def weigh_spelling(corpus: list[Labelled], spare: Collection[str] = ()) -> list[Labelled]:
    found = [[x for x in soft.entities() if soft.labels[x[2]] not in spare] for _, soft in corpus]
    habits = _Habits(corpus, found)
    return [
        (doc, soft._replace(probabilities=habits.apply(doc, soft.probabilities, entities)))
        for (doc, soft), entities in zip(corpus, found, strict=True)
    ]


class _Habits:
    """How a text writes its words, and how its teacher tags them."""

    def __init__(self, corpus: Sequence[Labelled], found: Sequence[Sequence[Entity]]) -> None:
        self.uses: Counter[str] = Counter()
        self.in_names: dict[str, float] = {}
        self.small: Counter[str] = Counter()  # these two, away from a sentence's start
        self.capital: Counter[str] = Counter()
        beginnings = np.ones((2, max((len(soft.labels) for _, soft in corpus), default=0)))
        for (doc, soft), entities in zip(corpus, found, strict=True):
            for token, outside in zip(doc, soft.probabilities[:, OUTSIDE].tolist(), strict=True):
                self.uses[token.text] += 1
                self.in_names[token.text] = self.in_names.get(token.text, 0) + 1 - outside
                self.small[token.lower_] += token.i > 0 and token.is_lower
                self.capital[token.lower_] += token.i > 0 and token.text[0].isupper()
            for start, end, label in entities:
                weight = soft.probabilities[start:end].max(axis=1).min() ** _SURE
                beginnings[0, label] += weight * doc[start].text[0].isupper()
                beginnings[1, label] += weight * doc[start].is_lower
        # For each label: the odds against a word in lower case at the edge of its name.
        self.odds = 1 + _CAPITAL_ODDS * np.maximum(0, beginnings[0] / beginnings[1] - 1)

    def apply(self, doc: Doc, before: Floats, entities: Sequence[Entity]) -> Floats:
        after = before.copy()

        def doubt(i: int, odds: float) -> float:
            """Returns the share of the word's chance to be in a name that it has lost."""
            inside, word = 1 - float(before[i, OUTSIDE]), doc[i].text
            elsewhere = (self.in_names[word] - inside) / (self.uses[word] - 0.5)
            odds **= 1 if is_unspaced(word) else max(0, 1 - _HABIT * elsewhere)
            kept = 1 / (inside + odds * (1 - inside))
            after[i, OUTSIDE + 1 :] *= kept
            after[i, OUTSIDE] = 1 - inside * kept
            return 1 - kept

        names = joined(doc, entities)
        starts = {start for start, _, _ in names}
        for start, _, label in entities:
            if start not in starts:  # it goes on with the one that it touches
                moved = after[start, begin_tag(label)] * (1 - 1 / _WORD_ODDS)
                after[start, [begin_tag(label), inside_tag(label)]] += (-moved, moved)
        for start, end, label in names:
            odds = self.odds[label]
            if is_unspaced(doc[start:end].text):
                doubt(start, _WORD_ODDS)
                continue
            while start < end and doc[start].is_lower:
                lost, start = doubt(start, odds), start + 1
                if start < end:  # so much of the name now begins at the next word
                    after[start, BEGINS] += lost * after[start, INSIDES]
                    after[start, INSIDES] *= 1 - lost
            while start < end and doc[end - 1].is_lower:
                doubt(end := end - 1, odds)
            common = min((self._common(x) for x in doc[start:end] if not x.is_punct), default=0)
            for i in range(start, end):
                doubt(i, 1 + (odds - 1) * common)
        return after

    def _common(self, token: Token) -> float:
        small = self.small[token.lower_]
        return small / (small + self.capital[token.lower_] + 1)
