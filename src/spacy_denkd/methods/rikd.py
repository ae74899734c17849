"""A reconstruction of RIKD (Liang et al. 2021): a policy chooses the sentences to learn from."""

from statistics import pstdev

import numpy as np
import torch
from spacy.util import registry
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ..errors import check_range
from ..nn.losses import distillation_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..text import tags
from .learner import Learner

_HIDDEN_WIDTH = 256
_TAG_WIDTH = _POOLED_WIDTH = 50
_TINY = 1e-8


@registry.misc("spacy-denkd.reinforced_distillation.v1")
def create_reinforced_distillation_v1(steps: int, warmup: float = 0.2) -> Loss:
    """It keeps every sentence for the share `warmup` of the `steps`."""
    check_range("steps", steps, 1)
    check_range("warmup", warmup, 0, 1)
    return ReinforcedDistillation(round(warmup * (steps + 1)))


class ReinforcedDistillation(Learner):
    rate = 0.01

    def __init__(self, warmup_steps: int) -> None:
        super().__init__()
        self.warmup_steps = warmup_steps
        self.losses: list[float] = []
        self.drawn: list[bool] = []

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        if not batch.soft_words.any():
            return None
        student = outputs["logits"][batch.soft_words, 0].softmax(dim=-1)
        teacher, variance = map(student.new_tensor, batch.soft_labels)
        kept, surprise = np.ones(len(student), dtype=bool), None
        if len(self.losses) >= max(1, self.warmup_steps):
            sizes = np.unique(batch.owners[batch.soft_words], return_counts=True)[1].tolist()
            parts = (outputs["words"][batch.soft_words], student, teacher)
            logits = self._policy(*(part.detach().split(sizes) for part in parts))
            actions = torch.bernoulli(logits.detach().sigmoid().cpu(), generator=self.random)
            self.drawn += actions.bool().tolist()
            # The reward favours easy sentences, so the share that it kept is worth a look.
            batch.component.cfg["kept_share"] = round(float(np.mean(self.drawn)), 3)
            if actions.any():
                kept = np.repeat(actions.bool().numpy(), sizes)
                actions = actions.to(logits.device)
                surprise = binary_cross_entropy_with_logits(logits, actions, reduction="sum")
        loss = distillation_loss(student[kept], teacher[kept], variance[kept])
        self.losses.append(loss.item())
        if surprise is None:
            return loss
        # The policy's term has a gradient and no value, so the log shows the student's loss.
        return loss + self._reward() * (surprise - surprise.detach())

    def _reward(self) -> float:
        """How far the loss fell, in units of its usual change."""
        falls = (-np.diff(self.losses)).tolist()
        return falls[-1] / (pstdev(falls) or abs(falls[-1]) or 1.0)

    def _policy(self, *sentences: tuple[Tensor, ...]) -> Tensor:
        """For each sentence, the logit of keeping it."""
        scalars, pooled = [], []
        for words, student, teacher in zip(*sentences, strict=True):
            best = teacher.max(dim=-1)
            entities = len(tags.entities(best.indices.cpu().numpy()))
            doubt, error = -best.values.log().mean(), (student - teacher).square().mean()
            scalars.append([entities, doubt.item(), error.item(), len(words)])
            embedded = self.weight("tags", (student.shape[1], _TAG_WIDTH), 1.0, words)
            pooled.append(torch.cat([words, embedded[student.argmax(dim=-1)]], dim=1).amax(dim=0))
        projected = self.dense("pooled", torch.stack(pooled), _POOLED_WIDTH)
        raw = projected.new_tensor(scalars)
        standard = (raw - raw.mean(dim=0)) / (raw.std(dim=0, correction=0) + _TINY)
        hidden = self.dense("hidden", torch.cat([standard, projected], dim=1), _HIDDEN_WIDTH)
        return self.dense("output", hidden.relu(), 1)[:, 0]
