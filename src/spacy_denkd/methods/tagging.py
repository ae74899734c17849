import torch
from spacy.util import registry
from torch import Tensor

from ..nn.losses import tagging_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import MISSING


@registry.misc("spacy-denkd.tagging.v1")
def create_tagging_v1() -> Loss:
    return tagging


def tagging(batch: Batch, outputs: Outputs) -> Tensor | None:
    """Cross-entropy on the words that have a gold tag."""
    logits = outputs["logits"]
    tags = torch.as_tensor(batch.gold, device=logits.device)
    if not (known := tags != MISSING).any():
        return None
    return tagging_loss(logits[known], torch.nn.functional.one_hot(tags[known], logits.shape[-1]))
