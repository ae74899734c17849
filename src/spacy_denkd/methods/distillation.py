"""Losses on the words that have soft labels."""

import torch
from spacy.util import registry
from torch import Tensor

from ..nn.losses import distillation_loss
from ..pipeline.objectives import Batch, Loss, Outputs


@registry.misc("spacy-denkd.distillation.v1")
def create_distillation_v1() -> Loss:
    return distillation


def distillation(batch: Batch, outputs: Outputs) -> Tensor | None:
    """The first head's weighted squared error."""
    if not batch.soft_words.any():
        return None
    student = outputs["logits"][batch.soft_words, 0].softmax(dim=-1)
    return distillation_loss(student, *map(student.new_tensor, batch.soft_labels))


@registry.misc("spacy-denkd.soft_tagging.v1")
def create_soft_tagging_v1() -> Loss:
    return soft_tagging


def soft_tagging(batch: Batch, outputs: Outputs) -> Tensor | None:
    """The first head's cross-entropy, with the same weights.

    A squared error has next to no gradient where the student is sure and wrong. This has.
    """
    if not batch.soft_words.any():
        return None
    student = outputs["logits"][batch.soft_words, 0].log_softmax(dim=-1)
    targets, variance = map(student.new_tensor, batch.soft_labels)
    return -(torch.exp(-variance) * (targets * student).sum(dim=-1)).mean()
