"""What the losses that have weights of their own share."""

import torch
import torch.nn.functional as F
from thinc.api import Optimizer
from torch import Tensor


class Learner:
    """Its weights appear when they are first used, and its own AdamW updates them."""

    rate: float | None = None  # by default, that of the heads

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        self._optimizers: dict[str, torch.optim.AdamW] = {}
        # Its own, so that the model's dropout is the same with this loss and without it.
        self.random = torch.Generator().manual_seed(torch.initial_seed())

    def weight(self, name: str, shape: tuple[int, ...], bound: float, like: Tensor) -> Tensor:
        """It starts uniformly between -bound and bound, and again if a label changes its shape."""
        weight = self.weights.get(name)
        if weight is None or weight.shape != shape:
            weight = torch.empty(shape).uniform_(-bound, bound, generator=self.random)
        if not weight.requires_grad or weight.device != like.device:
            self.weights[name] = weight.detach().to(like.device, copy=True).requires_grad_()
            self._optimizers[name] = torch.optim.AdamW([self.weights[name]])
        return self.weights[name]

    def dense(self, name: str, inputs: Tensor, width: int, *, learns: bool = True) -> Tensor:
        bound = inputs.shape[-1] ** -0.5
        matrix = self.weight(f"{name}.weight", (width, inputs.shape[-1]), bound, inputs)
        bias = self.weight(f"{name}.bias", (width,), bound, inputs)
        if not learns:
            matrix, bias = matrix.detach(), bias.detach()
        return F.linear(inputs, matrix, bias)

    def finish_update(self, optimizer: Optimizer) -> None:
        rate = self.rate or getattr(optimizer, "head_learn_rate", optimizer.learn_rate)
        for own in self._optimizers.values():
            own.param_groups[0]["lr"] = rate
            own.step()
            own.zero_grad()
