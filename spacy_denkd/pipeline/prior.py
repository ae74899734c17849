"""A prior that needs no labels: a word that fills the target text does not begin a name.

Adaptation sharpens whatever the teacher leans towards. One such word, tipped the wrong
way, spoils every sentence that holds it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
from spacy.tokens import Doc, Token

from ..tags import BEGINS, Floats, marginals
from .targets import word_mask

# In a small corpus, a name reaches any share by chance.
_MIN_SENTENCES = 20


def frequent_words(docs: Sequence[Doc], share: float) -> frozenset[str]:
    """The words found in more than `share` of the docs, each of which is a sentence."""
    counts = Counter(word for doc in docs for word in {t.text for t in doc if _counts(t)})
    return frozenset(
        word for word, count in counts.items() if count > max(share * len(docs), _MIN_SENTENCES)
    )


def prior_targets(
    docs: Sequence[Doc],
    tag_scores: Callable[[Sequence[Doc]], Floats],
    frequent: Collection[str],
) -> Floats:
    """A teacher's tag probabilities under the prior, (words of all docs, tags).

    They count only the legal sequences in which no frequent word begins a name. A
    frequent word that opens a sentence is also hidden from the teacher: left in, a
    marker makes the words after it look less like a name.
    """
    hides = [len(doc) > 1 and doc[0].text in frequent for doc in docs]
    seen = tag_scores([d[1:].as_doc() if hide else d for d, hide in zip(docs, hides, strict=True)])
    sizes = np.array([len(doc) for doc in docs])
    shown = np.ones(sizes.sum(), dtype=bool)
    shown[(sizes.cumsum() - sizes)[hides]] = False
    scores = np.zeros((len(shown), seen.shape[1]))
    scores[shown] = seen
    scores[[token.text in frequent for doc in docs for token in doc], BEGINS] = -np.inf
    # A blank token is left out of the sequence, as it is in decoding.
    words = word_mask(docs)
    lengths = np.bincount(np.repeat(np.arange(len(docs)), sizes)[words])
    return marginals(scores[words], lengths.tolist())


def _counts(token: Token) -> bool:
    # A lone letter or digit may be part of a word, in text that is cut into characters.
    if len(token) == 1 and token.text.isalnum():
        return False
    # A capital that the start of the sentence does not explain marks a common name.
    return token.i == 0 or not token.text[0].isupper()
