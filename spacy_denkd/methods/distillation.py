import numpy as np
import torch
from spacy.util import registry
from torch import Tensor

from ..nn.losses import distillation_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import get_soft_labels


@registry.misc("spacy-denkd.distillation.v1")
def create_distillation_v1() -> Loss:
    return distillation


def distillation(batch: Batch, outputs: Outputs) -> Tensor | None:
    """The first head's weighted squared error on the words that have soft labels."""
    has_soft = batch.tokens_of(lambda example: get_soft_labels(example.reference) is not None)
    if not (has_soft & batch.words).any():
        return None
    stored = [soft for x in batch.examples if (soft := get_soft_labels(x.reference))]
    targets = np.concatenate([soft.over(batch.component.labels) for soft in stored])
    variance = np.concatenate([soft.variance for soft in stored])
    student = outputs["logits"][torch.from_numpy(has_soft & batch.words), 0].softmax(dim=-1)
    words = batch.words[has_soft]
    return distillation_loss(
        student, student.new_tensor(targets[words]), student.new_tensor(variance[words])
    )
