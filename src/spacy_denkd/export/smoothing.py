"""Even out the channels that a layer reads, so that 8 bits hold them well.

A few of XLM-R's are far larger than the rest, and would set the scale for all. So each is centred
and divided, and the weights that read it make up for that (SmoothQuant, Xiao et al. 2023).
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..nn.bert import Layer, PackedBert
from ..nn.packing import Packed

_LEAST = 1e-3


class Smoothing(NamedTuple):
    """The graph carries (states - centre) / scale."""

    centre: Tensor
    scale: Tensor

    def of_norm(self, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
        """The weight and bias with which it gives those."""
        return norm.weight / self.scale, (norm.bias - self.centre) / self.scale

    def of_dense(self, dense: nn.Linear) -> tuple[Tensor, Tensor]:
        """The weight and bias with which it reads those."""
        return dense.weight * self.scale, dense.bias + dense.weight @ self.centre


@torch.no_grad()
def smoothings(encoder: PackedBert, batches: Iterable[Packed]) -> dict[nn.Module, Smoothing]:
    """For each norm, from its states on a sample of text."""
    layers = [layer for layer in encoder.layers if isinstance(layer, Layer)]
    readers: dict[nn.Module, Sequence[nn.Linear]] = {}
    for before, layer in zip(
        [encoder.norm, *(x.output_norm for x in layers)], layers, strict=False
    ):
        readers |= {before: (layer.query, layer.key, layer.value)}
        readers |= {layer.attention_norm: (layer.expand,)}
    seen: dict[nn.Module, list[Tensor]] = {norm: [] for norm in readers}
    encoder.eval()
    with ExitStack() as stack:
        for norm in readers:
            stack.enter_context(norm.register_forward_hook(lambda x, _, y: seen[x].append(y)))
        for batch in batches:
            encoder(batch, torch.autocast("cpu", enabled=False))
    last = layers[-1].output_norm  # the head reads it in full precision
    found: dict[nn.Module, Smoothing] = {
        last: Smoothing(torch.zeros_like(last.bias), torch.ones_like(last.bias))
    }
    for norm, own in readers.items():
        states = torch.cat(seen[norm])
        centre, weights = states.mean(dim=0), torch.cat([dense.weight for dense in own])
        spread, strength = (x.abs().amax(dim=0).clamp(_LEAST) for x in (states - centre, weights))
        found[norm] = Smoothing(centre, (spread / strength).sqrt())
    return found
