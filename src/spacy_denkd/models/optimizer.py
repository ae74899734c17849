from collections.abc import Iterable

import torch
from spacy.util import registry
from thinc.api import Model, Optimizer
from thinc.optimizers import FloatOrSeq

from ..errors import check_range
from .shim import lazy_shims
from .taggers import HeadsShim


class AdamW(Optimizer):
    """Thinc's Adam, with torch's fused AdamW for our encoder and heads.

    Thinc's has one learning rate, clips each tensor alone, and places epsilon where
    it damps the small gradients of a squared error.
    """

    head_learn_rate: float

    def __init__(
        self, learn_rate: FloatOrSeq, head_learn_rate: FloatOrSeq, *, L2: float, grad_clip: float
    ) -> None:
        super().__init__(learn_rate, L2=L2, grad_clip=grad_clip, use_averages=False)
        self._set_attr_or_schedule("head_learn_rate", head_learn_rate)
        self._by_shim: dict[int, torch.optim.AdamW] = {}

    def step(self, model: Model) -> None:
        """Update the torch weights in `model`. Their gradients are gone afterwards."""
        shims = lazy_shims(model)
        if self.grad_clip:
            weights = [weight for shim in shims for weight in shim.module.parameters()]
            torch.nn.utils.clip_grad_norm_(weights, self.grad_clip)
        for shim in shims:
            if shim.id not in self._by_shim:
                self._by_shim[shim.id] = torch.optim.AdamW(
                    shim.module.parameters(),
                    weight_decay=self.L2,
                    fused=shim.device.type in ("cpu", "cuda"),
                )
            optimizer = self._by_shim[shim.id]
            is_head = isinstance(shim, HeadsShim)
            optimizer.param_groups[0]["lr"] = self.head_learn_rate if is_head else self.learn_rate
            optimizer.step()
            optimizer.zero_grad()


@registry.optimizers("spacy-denkd.AdamW.v1")
def create_adamw_v1(
    learn_rate: FloatOrSeq = 5e-5,
    head_learn_rate: FloatOrSeq = 1e-3,
    L2: float = 0.01,
    grad_clip: float = 1.0,
) -> Optimizer:
    return AdamW(learn_rate, head_learn_rate, L2=L2, grad_clip=grad_clip)


@registry.schedules("spacy-denkd.warmup_linear.v1")
def warmup_linear_v1(rate: float, steps: int, warmup: float = 0.1) -> Iterable[float]:
    """Rise to `rate` over the share `warmup` of the steps, then fall towards 0.

    Thinc's schedule counts its warm-up in steps, which an override of
    `training.max_steps` would leave behind.
    """
    check_range("steps", steps, 1)
    check_range("warmup", warmup, 0, 1)
    updates = steps + 1  # spaCy runs step 0 and step max_steps
    rising = max(1, round(warmup * updates))
    return (
        rate * min((step + 1) / rising, (updates - step) / (updates - rising + 1))
        for step in range(updates)
    )
