"""The tags of tokens that have no piece of their own."""

import torch
from torch import Tensor

_NEVER = -30.0  # a logit. It is finite, so that a loss stays so where gold disagrees.


def settle(logits: Tensor, vectors: Tensor, touches: Tensor) -> Tensor:
    """A token with the vector of the one that it `touches` goes on with that one's entity.

    The encoder read the two as one piece, so it cannot tell that a name begins between them.
    A token that it did not read, and whose vector is zero, is no entity.

    logits: (words, heads, tags). vectors: (words, width). touches: (words,).
    """
    unread = ~vectors.any(dim=1)
    follows = torch.zeros_like(unread)
    rows = touches.nonzero()[:, 0]
    follows[rows] = (vectors[rows] == vectors[rows - 1]).all(dim=1)
    if not (follows | unread).any():
        return logits
    inside = torch.logaddexp(logits[..., 1::2], logits[..., 2::2])
    labels = torch.stack([inside + _NEVER, inside], dim=-1).flatten(-2)
    goes_on = torch.cat([logits[..., :1], labels], dim=-1)
    outside = torch.full_like(logits[0, 0], _NEVER).index_fill(0, rows.new_zeros(1), 0)
    return outside.where(unread[:, None, None], goes_on.where(follows[:, None, None], logits))
