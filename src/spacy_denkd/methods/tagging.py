import torch
from spacy.util import registry
from torch import Tensor

from ..nn.losses import partial_tagging_loss
from ..pipeline.objectives import Batch, Loss, Outputs


@registry.misc("spacy-denkd.tagging.v1")
def create_tagging_v1() -> Loss:
    return tagging


def tagging(batch: Batch, outputs: Outputs) -> Tensor | None:
    """Cross-entropy on the words whose annotation rules out some tag."""
    logits = outputs["logits"]
    allowed = torch.as_tensor(batch.allowed, device=logits.device)
    if not (known := ~allowed.all(dim=1)).any():
        return None
    return partial_tagging_loss(logits[known], allowed[known])
