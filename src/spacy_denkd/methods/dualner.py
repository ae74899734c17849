"""A reconstruction of DualNER (Zeng et al. 2022): tags and spans teach each other."""

import numpy as np
import torch
import torch.nn.functional as F
from spacy.util import registry
from torch import Tensor

from ..corpora.store import Labelled, LabelStep
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import MISSING, stored
from ..text import tags
from ..text.tags import Entity, Ints
from .learner import Learner

_SIDES = ("starts", "ends")


def boundaries(found: list[Entity], words: int) -> Ints:
    """(2, words): one more than the label of the entity that starts, or ends, at a word."""
    marks = np.zeros((2, words), dtype=int)
    for start, end, label in found:
        marks[0, start] = marks[1, end - 1] = label + 1
    return marks


def paired(starts: Ints, ends: Ints) -> list[Entity]:
    """Each start, with the nearest end of its label that comes before the next start."""
    found, firsts = [], np.flatnonzero(starts).tolist()
    for start, limit in zip(firsts, [*firsts[1:], len(starts)], strict=False):
        if len(matches := np.flatnonzero(ends[start:limit] == starts[start])):
            found.append((start, start + int(matches[0]) + 1, int(starts[start]) - 1))
    return found


@registry.misc("spacy-denkd.boundaries.v1")
def create_boundaries_v1() -> Loss:
    return Boundaries()


class Boundaries(Learner):
    """Two more heads mark the entities' first and last words."""

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        known = batch.gold != MISSING
        marks = boundaries(tags.entities(np.where(known, batch.gold, 0)), len(known))
        parts = [(known, marks[:, known])] if known.any() else []
        if batch.soft_words.any():
            crossed = np.stack([batch.stored(side).argmax(axis=1) for side in _SIDES])
            parts.append((batch.soft_words, crossed))
        losses = [
            F.cross_entropy(logits[words], torch.as_tensor(side, device=logits.device))
            for words, targets in parts
            for logits, side in zip(self._logits(outputs), targets, strict=True)
        ]
        return torch.stack(losses).sum() if losses else None

    def arrays(self, outputs: Outputs) -> dict[str, Tensor]:
        return dict(zip(_SIDES, (x.softmax(dim=-1) for x in self._logits(outputs)), strict=True))

    def _logits(self, outputs: Outputs) -> list[Tensor]:
        classes = (outputs["logits"].shape[-1] + 1) // 2
        return [self.dense(side, outputs["words"], classes) for side in _SIDES]


@registry.misc("spacy-denkd.cross_tasks.v1")
def create_cross_tasks_v1() -> LabelStep:
    return lambda corpus: [_crossed(labelled) for labelled in corpus]


def _crossed(labelled: Labelled) -> Labelled:
    """The teacher's spans become the tags to learn, and its tags the spans."""
    doc, soft = labelled
    spans = paired(*(stored(soft, side).argmax(axis=1) for side in _SIDES))
    certain = np.eye(soft.probabilities.shape[1], dtype=np.float32)
    marks = certain[boundaries(soft.entities(), len(doc)), : len(soft.labels) + 1]
    return doc, soft._replace(
        probabilities=certain[tags.path_of(spans, len(doc))],
        arrays=dict(zip(_SIDES, marks, strict=True)),
    )


@registry.misc("spacy-denkd.entity_alignment.v1")
def create_entity_alignment_v1() -> Loss:
    return entity_alignment


def entity_alignment(batch: Batch, outputs: Outputs) -> Tensor | None:
    """The mean squared difference between two entities of one label, whatever their languages."""
    path = np.maximum(batch.gold, 0)
    if batch.soft_words.any():
        path[batch.soft_words] = batch.soft_labels[0].argmax(axis=1)
    edges: dict[int, list[tuple[int, int]]] = {}
    for start, end, label in tags.entities(path):
        edges.setdefault(label, []).append((start, end - 1))
    vectors = (outputs["words"][np.array(x)].flatten(1) for x in edges.values() if len(x) > 1)
    # Over all pairs, the mean squared difference is twice the sample variance.
    losses = [2 * same_label.var(dim=0).mean() for same_label in vectors]
    return torch.stack(losses).mean() if losses else None
