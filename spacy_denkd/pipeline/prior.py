"""A prior that needs no labels: a word that fills the target text does not begin a name.

Adaptation sharpens whatever the teacher leans towards. One such word, tipped the wrong
way, spoils every sentence that holds it.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from spacy.tokens import Doc, Token

from ..tags import BEGINS, Floats, marginals

# In a small corpus, a name reaches any share by chance.
_MIN_SENTENCES = 20


def frequent_words(docs: Sequence[Doc], share: float) -> frozenset[str]:
    """The words found in more than `share` of the docs, each of which is a sentence."""
    counts = Counter(word for doc in docs for word in {t.text for t in doc if _counts(t)})
    return frozenset(
        word for word, count in counts.items() if count > max(share * len(docs), _MIN_SENTENCES)
    )


def prior_targets(
    scores: Floats, words: Sequence[str], lengths: Sequence[int], frequent: Collection[str]
) -> Floats:
    """Tag probabilities among the legal sequences in which no frequent word begins a name.

    The rest of a name moves too: if its first word becomes O, the second becomes B.
    scores: log-probabilities, (words, tags). Returns (words, tags).
    """
    scores = scores.copy()
    scores[np.array([word in frequent for word in words]), BEGINS] = -np.inf
    return marginals(scores, lengths)


def _counts(token: Token) -> bool:
    # A lone letter or digit may be part of a word, in text that is cut into characters.
    if len(token) == 1 and token.text.isalnum():
        return False
    # A capital that the start of the sentence does not explain marks a common name.
    return token.i == 0 or not token.text[0].isupper()
