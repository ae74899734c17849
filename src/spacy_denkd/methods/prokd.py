"""A reconstruction of ProKD (Ge et al. 2023): each tag has a prototype in each language."""

import torch
import torch.nn.functional as F
from spacy.util import registry
from torch import Tensor

from ..errors import check_range
from ..nn.losses import distillation_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import MISSING

_TEMPERATURE = 0.7
_PACE = 0.1  # the newest batch's share of a prototype


class Prototypes:
    """For each tag that has been seen, a moving average of its words' vectors."""

    def __init__(self) -> None:
        self._known: dict[int, Tensor] = {}

    def update(self, words: Tensor, probabilities: Tensor) -> dict[int, Tensor]:
        """Only this batch's share has a gradient."""
        now = dict(self._known)
        for tag, weights in enumerate(probabilities.detach().T):
            if weights.sum() > 0:
                mean = weights @ words / weights.sum()
                now[tag] = now[tag].lerp(mean, _PACE) if tag in now else mean
        self._known = {tag: prototype.detach() for tag, prototype in now.items()}
        return now


@registry.misc("spacy-denkd.prototype_alignment.v1")
def create_prototype_alignment_v1() -> Loss:
    return PrototypeAlignment()


class PrototypeAlignment:
    def __init__(self) -> None:
        self.source, self.target = Prototypes(), Prototypes()

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        known, raw = batch.gold != MISSING, batch.raw_words
        if not known.any() or not raw.any():
            return None
        words, probabilities = outputs["words"], outputs["logits"].softmax(dim=-1).mean(dim=1)
        certain = torch.eye(probabilities.shape[1], device=words.device)
        source = self.source.update(words[known], certain[batch.gold[known]])
        target = self.target.update(words[raw], probabilities[raw])
        pairs = [torch.stack([source[tag], target[tag]]) for tag in source if tag in target]
        return contrast(*torch.stack(pairs, dim=1)) if pairs else None


def contrast(source: Tensor, target: Tensor) -> Tensor:
    """Each prototype should be nearest to that of its own tag in the other language."""
    both = F.normalize(torch.cat([source, target]), dim=1)
    own = torch.arange(len(both), device=both.device)
    scores = (both @ both.T / _TEMPERATURE).masked_fill(own[:, None] == own, -torch.inf)
    return F.cross_entropy(scores, own.roll(len(source)))


@registry.misc("spacy-denkd.prototype_distillation.v1")
def create_prototype_distillation_v1(steps: int, trust: float = 0.7) -> Loss:
    """`trust` is the prototypes' share of the tag that the student teaches itself."""
    check_range("steps", steps, 1)
    check_range("trust", trust, 0, 1)
    return PrototypeDistillation(steps, trust)


class PrototypeDistillation:
    """Distillation, which gives way to self-training as the steps pass."""

    def __init__(self, steps: int, trust: float) -> None:
        self.steps, self.trust, self.step = steps, trust, 0
        self.prototypes = Prototypes()

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        if not batch.soft_words.any():
            return None
        logits, words = outputs["logits"][batch.soft_words, 0], outputs["words"][batch.soft_words]
        teacher, variance = map(logits.new_tensor, batch.soft_labels)
        distances = torch.full_like(teacher, torch.inf)
        # At unit length, as in `contrast`. An encoder's own distances are so much larger than the
        # temperature that the nearest prototype would always overrule the teacher.
        directions = F.normalize(words.detach(), dim=1)
        for tag, prototype in self.prototypes.update(words.detach(), teacher).items():
            distances[:, tag] = (directions - F.normalize(prototype, dim=0)).norm(dim=1)
        chosen = teacher.lerp((-distances / _TEMPERATURE).softmax(dim=1), self.trust).argmax(dim=1)
        own_share = min(1.0, self.step / self.steps) ** 2
        self.step += 1
        taught = distillation_loss(logits.softmax(dim=-1), teacher, variance)
        # Our squared error is a sum over the tags, where the paper's is a mean.
        own = logits.shape[1] * F.cross_entropy(logits, chosen)
        return (1 - own_share) * taught + own_share * own
