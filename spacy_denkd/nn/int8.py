"""Training with 8-bit products, for a CPU that has VNNI and no bf16.

Weights, gradients and the optimiser stay in fp32. Only the factors of each product are rounded,
which adds less noise than dropout does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .cpu import has_onednn

_LARGEST = 127
is_on = ContextVar("int8_products", default=False)


@contextmanager
def products() -> Iterator[None]:
    """Meanwhile, this thread's `Dense` layers multiply in int8."""
    token = is_on.set(True)
    try:
        yield
    finally:
        is_on.reset(token)


@cache
def is_fast() -> bool:
    """Whether the CPU has VNNI, and `torch._int_mm`, which is private, is still exact on it."""
    if not (has_onednn() and torch.cpu.get_capabilities().get("avx512_vnni")):
        return False
    full = torch.full((32, 32), _LARGEST, dtype=torch.int8, device="cpu")
    try:
        return bool((torch._int_mm(full, full.T) == 32 * _LARGEST**2).all())
    except (AttributeError, RuntimeError, TypeError):
        return False


class Rounded(NamedTuple):
    whole: Tensor  # int8
    scale: Tensor  # the matrix is near whole * scale

    @classmethod
    def of(cls, matrix: Tensor, dim: int) -> "Rounded":
        """The numbers along `dim` share a scale, so a product may sum over that dimension."""
        largest = torch.maximum(matrix.amax(dim, keepdim=True), -matrix.amin(dim, keepdim=True))
        scale = (largest / _LARGEST).clamp_min_(1e-30)
        return cls((matrix * scale.reciprocal()).round_().to(torch.int8), scale)


class Linear(torch.autograd.Function):
    """Both gradients reuse the rounded factors, whose scales move into the other factor."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor, rounded: Rounded) -> Tensor:
        rows = Rounded.of(input, dim=1)
        ctx.factors = rows, rounded
        output = _product(rows.whole, rounded.whole.T, rows.scale)
        return torch.addcmul(bias, output, rounded.scale.T, out=output)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), d_output = ctx.factors, gradients[0]
        d_input = None
        if ctx.needs_input_grad[0]:
            left = Rounded.of(d_output * weight.scale.T, dim=1)
            d_input = _product(left.whole, weight.whole, left.scale)
        if not ctx.needs_input_grad[1]:  # a frozen layer above one that learns
            return d_input, None, None, None
        left = Rounded.of(d_output * rows.scale, dim=0)
        return d_input, _product(left.whole.T, rows.whole, left.scale.T), d_output.sum(dim=0), None


def _product(left: Tensor, right: Tensor, scale: Tensor) -> Tensor:
    output = torch.empty(len(left), right.shape[1], dtype=torch.float32, device=left.device)
    # The sums are as wide as floats, so they are converted where they lie: fresh pages are slow.
    sums = torch._int_mm(left, right, out=output.view(torch.int32))
    return output.copy_(sums).mul_(scale)
