"""The tags of tokens that have no piece of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.tokens import Doc

from .tags import Bools

_NEVER = -30.0  # a logit. It is finite, so that a loss stays so where gold disagrees.


def touching(docs: Sequence[Doc]) -> Bools:
    """For the tokens of all docs: whether each follows another without a space."""
    after_space = (np.append(1, doc.to_array("SPACY"))[: len(doc)] for doc in docs)
    return np.concatenate([[], *after_space]) == 0


def settle(xp: Any, logits: Any, vectors: Any, touches: Any) -> Any:
    """A token with the vector of the one that it `touches` goes on with that one's entity.

    The encoder read the two as one piece, so it cannot tell that a name begins between them.
    A token that it did not read, and whose vector is zero, is no entity.

    xp: torch or numpy. logits: (words, heads, tags). vectors: (words, width). touches: (words,).
    """
    unread = ~vectors.any(1)
    follows = xp.zeros_like(unread)
    [rows] = xp.where(touches)
    follows[rows] = (vectors[rows] == vectors[rows - 1]).all(1)
    if not (follows | unread).any():
        return logits
    inside = xp.logaddexp(logits[..., 1::2], logits[..., 2::2])
    labels = xp.stack([inside + _NEVER, inside], -1).reshape((*inside.shape[:2], -1))
    goes_on = xp.concatenate([logits[..., :1], labels], -1)
    outside = xp.full_like(logits[0, 0], _NEVER)
    outside[0] = 0
    return xp.where(
        unread[:, None, None], outside, xp.where(follows[:, None, None], goes_on, logits)
    )
