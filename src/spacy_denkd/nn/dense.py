"""A linear layer that spends its time on a CPU multiplying, and not preparing to."""

from functools import cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .cpu import has_avx512, has_onednn

_USUAL_ROWS = 512
# oneDNN compiles a kernel for each new number of rows.
_ROW_STEP = 16


class _Buffers(NamedTuple):
    weight: Tensor  # bf16
    product: Tensor  # bf16
    gradient: Tensor  # fp32


class _Bf16Linear(torch.autograd.Function):
    """What autocast does, but in the same memory at every step: fresh pages are slow."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor, buffers: _Buffers) -> Tensor:
        ctx.save_for_backward(input, weight)
        ctx.buffers = buffers
        return F.linear(input, buffers.weight.copy_(weight), bias.bfloat16())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (input, weight), buffers, d_output = ctx.saved_tensors, ctx.buffers, gradients[0]
        d_input = d_output @ buffers.weight if ctx.needs_input_grad[0] else None
        if not ctx.needs_input_grad[1]:  # a frozen layer above one that learns
            return d_input, None, None, None
        d_weight = torch.mm(d_output.T, input, out=buffers.product)
        # Autograd takes the first gradient's memory as `weight.grad`, and adds later ones to it.
        d_weight = buffers.gradient.copy_(d_weight) if weight.grad is None else d_weight.float()
        return d_input, d_weight.detach(), d_output.sum(dim=0).float(), None


class Dense(nn.Linear):
    """(rows, in_features) to (rows, out_features)."""

    _ready: tuple[tuple[object, ...], Tensor, Tensor] | None = None
    _scratch: _Buffers | None = None

    def forward(self, input: Tensor, *, gelu: bool = False) -> Tensor:
        learns = torch.is_grad_enabled() and (input.requires_grad or self.weight.requires_grad)
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        # In fp32 with AVX2 alone, torch's own products are faster than oneDNN's.
        is_tuned = input.is_cpu and has_onednn() and (dtype == torch.bfloat16 or has_avx512())
        if is_tuned and not learns and has_fused_linear():
            return self._predict(input.to(dtype), gelu)
        if is_tuned and learns and dtype == torch.bfloat16:
            output = self._learn(input.to(dtype))
        else:
            output = super().forward(input)
        return F.gelu(output) if gelu else output

    def _predict(self, input: Tensor, gelu: bool) -> Tensor:
        """torch casts a weight and lays it out again on every call. This keeps the result, and
        runs it through the oneDNN operators that `torch.compile` also uses."""
        key, ready = (input.dtype, self.weight._version), self._ready
        if ready is None or ready[0] != key:
            weight = self.weight.detach().to(input.dtype)
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
            ready = self._ready = (key, weight, self.bias.detach().to(input.dtype))
        activation: tuple[str, list, str] = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(input, *ready[1:], *activation)

    def _learn(self, input: Tensor) -> Tensor:
        if self._scratch is None:
            kinds = (torch.bfloat16, torch.bfloat16, torch.float32)
            self._scratch = _Buffers(*(torch.empty(self.weight.shape, dtype=x) for x in kinds))
        padded = F.pad(input, (0, 0, 0, -len(input) % _ROW_STEP))
        return _Bf16Linear.apply(padded, self.weight, self.bias, self._scratch)[: len(input)]

    def __getstate__(self) -> dict[str, Any]:
        # oneDNN's tensors cannot be copied, and the buffers need not be.
        return {**super().__getstate__(), "_ready": None, "_scratch": None}


@cache
def has_fused_linear() -> bool:
    """Whether the operators of `Dense._predict`, which are private to torch, do what it expects."""
    with torch.random.fork_rng(devices=[]), torch.no_grad(), torch.autocast("cpu", enabled=False):
        layer, rows = Dense(8, 8, device="cpu"), torch.randn(3, 8, device="cpu")
        try:
            plain, activated = (layer._predict(rows, gelu) for gelu in (False, True))
            expected = F.linear(rows, layer.weight, layer.bias)
            return plain.allclose(expected, atol=1e-5) and activated.allclose(
                F.gelu(expected), atol=1e-5
            )
        except (AttributeError, RuntimeError, TypeError):
            return False


def forget_layouts(module: nn.Module) -> None:
    """Call this after an update: optimisers change weights without raising their version."""
    for layer in module.modules():
        if isinstance(layer, Dense) and layer.weight.requires_grad:
            layer._ready = None
