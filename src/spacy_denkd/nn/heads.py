import math
from typing import Any

import torch
from torch import Tensor, nn

from .dropout import Dropout


class _Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, strength: float) -> Tensor:
        ctx.strength = strength
        return vectors.view_as(vectors)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return -ctx.strength * gradients[0], None


def reverse_gradient(vectors: Tensor, strength: float) -> Tensor:
    """The identity, whose gradient is multiplied by -λ (Ganin et al. 2016)."""
    return _Reverse.apply(vectors, strength)


def reversal_strength(progress: float, steepness: float) -> float:
    """λ, which rises from 0 towards 1 as `progress` does (Ge et al. 2024, after Eq. 6)."""
    return 2 / (1 + math.exp(-steepness * progress)) - 1


class Head(nn.Module):
    """A two-layer perceptron (Ge et al. 2024, Eq. 2, before the softmax)."""

    def __init__(self, *, width: int, hidden_width: int, tags: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.hidden = nn.Linear(width, hidden_width)
        self.output = nn.Linear(hidden_width, tags)

    def forward(self, vectors: Tensor) -> Tensor:
        """(words, width) to logits, (words, tags)."""
        return self.output(self.hidden(self.dropout(vectors)).relu())

    @torch.no_grad()
    def resize(self, tags: int) -> None:
        """Make room for more tags, which start out unlikely."""
        old = self.output
        self.output = nn.Linear(old.in_features, tags, device=old.weight.device)
        self.output.weight[: old.out_features] = old.weight
        self.output.bias[: old.out_features] = old.bias
        # Just under the mean of the old tags for any input, so no prediction changes.
        self.output.weight[old.out_features :] = old.weight.mean(dim=0)
        self.output.bias[old.out_features :] = old.bias.mean() - 1


class Heads(nn.Module):
    """Heads with different initial weights over the same word vectors."""

    def __init__(self, count: int, **head: Any) -> None:
        super().__init__()
        self.heads = nn.ModuleList(Head(**head) for _ in range(count))

    def forward(self, vectors: Tensor, reversal: float | None = None) -> Tensor:
        """(words, width) to logits, (words, heads, tags).

        With `reversal`, which is λ, each head also answers through the gradient
        reversal layer. Those answers follow the plain ones: (words, 2 * heads, tags).
        """
        views = [vectors] if reversal is None else [vectors, reverse_gradient(vectors, reversal)]
        return torch.stack([head(view) for view in views for head in self.heads], dim=1)
