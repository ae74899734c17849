"""MSD (Ma et al. 2022): distillation through many layers, with sentences kept near the source."""

import numpy as np
import torch
import torch.nn.functional as F
from spacy.util import registry
from torch import Tensor

from ..errors import check_range
from ..models.taggers import Tagger, predict_outputs, snapshot
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import MISSING, is_raw
from .learner import Learner

_DROPOUT = 0.1
_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


@registry.misc("spacy-denkd.layer_heads.v1")
def create_layer_heads_v1(layers: int = 8) -> Loss:
    check_range("layers", layers, 1)
    return LayerHeads(layers)


class LayerHeads(Learner):
    """A head on each of the layers under the last, and a learnt weight for each.

    They learn from the same layers of a teacher or, in a batch without soft labels, from the gold.
    """

    reads_layers = True

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.layers = layers

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        words = batch.soft_words if batch.soft_words.any() else batch.gold != MISSING
        if not words.any():
            return None
        logits = self._logits(outputs, _DROPOUT)[words]
        if batch.soft_words.any():
            errors = logits.softmax(dim=-1) - logits.new_tensor(batch.stored("layers"))
            losses = errors.square().sum(dim=-1).mean(dim=0)
        else:
            losses = -logits.log_softmax(dim=-1)[np.arange(len(logits)), :, batch.gold[words]]
            losses = losses.mean(dim=0)
        return self.weight("mixture", (len(losses),), 1.0, losses).softmax(dim=0) @ losses

    def arrays(self, outputs: Outputs) -> dict[str, Tensor]:
        return {"layers": self._logits(outputs, 0.0).softmax(dim=-1)}

    def _logits(self, outputs: Outputs, dropout: float) -> Tensor:
        """(tokens, layers, tags)."""
        states = F.dropout(outputs["layers"][:, -1 - self.layers : -1], dropout).unbind(dim=1)
        tags = outputs["logits"].shape[-1]
        return torch.stack([self.dense(str(i), x, tags) for i, x in enumerate(states)], dim=1)


@registry.misc("spacy-denkd.sentence_alignment.v1")
def create_sentence_alignment_v1() -> Loss:
    return SentenceAlignment()


class SentenceAlignment:
    """Keeps the sentence vectors of both languages near those that the source had at first."""

    reads_layers = True
    _teacher: Tagger | None = None

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        owners, firsts = np.unique(batch.owners[batch.words], return_index=True)
        firsts = np.flatnonzero(batch.words)[firsts]
        is_source = np.array([not is_raw(batch.examples[i]) for i in owners])
        if is_source.all() or not is_source.any():
            return None
        self._teacher = self._teacher or snapshot(batch.component.model)
        docs = [example.predicted for example in batch.examples if not is_raw(example)]
        rows = np.searchsorted(np.flatnonzero(~batch.tokens_of(is_raw)), firsts[is_source])
        anchors = predict_outputs(self._teacher, docs, layers=True)["opening"][rows]
        ours = outputs["opening"][firsts]
        distance = mmd(anchors, ours[is_source]) + mmd(anchors, ours[~is_source])
        # Our squared error is a sum over the tags, where the paper's is a mean.
        return outputs["logits"].shape[-1] * distance


def mmd(first: Tensor, second: Tensor) -> Tensor:
    """The maximum mean discrepancy of two sets of vectors, under five Gaussian kernels."""
    both, n = torch.cat([first, second]), len(first)
    distances = (both[:, None] - both).square().sum(dim=-1)
    usual = distances.detach().sum() / (len(both) * (len(both) - 1))
    usual = usual.clamp(min=torch.finfo(usual.dtype).eps)
    kernel = torch.stack([torch.exp(-distances / (x * usual)) for x in _BANDWIDTHS]).sum(dim=0)
    return kernel[:n, :n].mean() + kernel[n:, n:].mean() - 2 * kernel[:n, n:].mean()
