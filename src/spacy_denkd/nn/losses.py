"""The equations of Ge et al. (2024). Every loss is a mean over words."""

import torch
from torch import Tensor


def tagging_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, summed over the heads (Eq. 3).

    logits: (words, heads, tags). targets: tag probabilities, (words, tags).
    """
    return -(logits.log_softmax(dim=-1) * targets[:, None]).sum(dim=(1, 2)).mean()


def partial_tagging_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the allowed tags' summed probability. For one tag, it is Eq. 3.

    logits: (words, heads, tags). allowed: booleans, (words, tags).
    """
    kept = logits.log_softmax(dim=-1).masked_fill(~allowed[:, None], -torch.inf)
    return -kept.logsumexp(dim=-1).sum(dim=1).mean()


def keeping_loss(logits: Tensor, before: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy against earlier logits, (words, tags), among the allowed tags alone."""
    targets = before.masked_fill(~allowed, -torch.inf).softmax(dim=-1)
    barred = ~allowed[:, None]
    now = logits.masked_fill(barred, -torch.inf).log_softmax(dim=-1).masked_fill(barred, 0)
    return -(targets[:, None] * now).sum(dim=(1, 2)).mean()


def discrepancy(first: Tensor, second: Tensor) -> Tensor:
    """The L1 distance between two heads at each word.

    first, second: tag probabilities, (words, tags).
    """
    return (first - second).abs().sum(dim=-1)


def discrepancy_loss(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 4."""
    return discrepancy(first, second).mean()


def soft_labels(predictions: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of the predictions (Eq. 9), and their summed squared deviations (Eq. 10).

    predictions: tag probabilities, (words, 2M, tags). Returns (words, tags) and (words,).
    """
    mean = predictions.mean(dim=1)
    return mean, (predictions - mean[:, None]).square().sum(dim=(1, 2))


def distillation_loss(student: Tensor, teacher: Tensor, variance: Tensor) -> Tensor:
    """Squared error, discounted where the teacher wavered (Eq. 11).

    student, teacher: tag probabilities, (words, tags). variance: (words,).
    """
    return (torch.exp(-variance) * (student - teacher).square().sum(dim=-1)).mean()
