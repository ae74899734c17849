from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .cpu import has_onednn

_USUAL_ROWS = 512


class Dense(nn.Linear):
    """A linear layer that is faster on a CPU whenever it needs no gradient.

    torch casts a weight and lays it out for the CPU again on every call. This keeps the
    result, and runs it through the oneDNN operators that `torch.compile` also uses.
    """

    _ready: tuple[tuple[object, ...], Tensor, Tensor] | None = None

    def forward(self, input: Tensor, *, gelu: bool = False) -> Tensor:
        learns = torch.is_grad_enabled() and (input.requires_grad or self.weight.requires_grad)
        if learns or not input.is_cpu or not has_onednn():
            output = super().forward(input)
            return F.gelu(output) if gelu else output
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        key, ready = (dtype, self.weight._version), self._ready
        if ready is None or ready[0] != key:
            weight = self.weight.detach().to(dtype)
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
            ready = self._ready = (key, weight, self.bias.detach().to(dtype))
        activation: tuple[str, list, str] = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(input.to(dtype), *ready[1:], *activation)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_ready": None}  # oneDNN's tensors cannot be copied


def forget_layouts(module: nn.Module) -> None:
    """Call this after an update: optimisers change weights without raising their version."""
    for layer in module.modules():
        if isinstance(layer, Dense) and layer.weight.requires_grad:
            layer._ready = None
