"""BERT's architecture (Devlin et al. 2019), which XLM-R shares, on packed pieces."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .attention import attend
from .dense import Dense
from .dropout import Dropout
from .packing import Packed


class Layer(nn.Module):
    def __init__(self, *, width: int, inner_width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = Dense(width, width)
        self.key = Dense(width, width)
        self.value = Dense(width, width)
        self.mix = Dense(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=epsilon)
        self.expand = Dense(width, inner_width)
        self.contract = Dense(inner_width, width)
        self.output_norm = nn.LayerNorm(width, eps=epsilon)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, batch: Packed, *, firsts_only: bool = False) -> Tensor:
        """(pieces, width) to (pieces, width), or to (words, width) with `firsts_only`."""
        keys, values = self.key(states), self.value(states)
        if firsts_only:
            states = states[batch.firsts]
            queries = torch.zeros_like(keys).index_copy(0, batch.firsts, self.query(states))
        else:
            queries = self.query(states)
        q, k, v = (part.unflatten(1, (self.heads, -1)) for part in (queries, keys, values))
        attended = attend(q, k, v, batch).flatten(1)
        mixed = self.mix(attended[batch.firsts] if firsts_only else attended)
        states = self.attention_norm(states + self.dropout(mixed))
        inner = self.expand(states, gelu=True)
        return self.output_norm(states + self.dropout(self.contract(inner)))


class PackedBert(nn.Module):
    def __init__(
        self, *, pieces: int, positions: int, width: int, depth: int, epsilon: float, **layer: Any
    ) -> None:
        super().__init__()
        self.settings = dict(
            pieces=pieces, positions=positions, width=width, depth=depth, epsilon=epsilon, **layer
        )
        self.width = width
        self.max_pieces = positions
        self.pieces = nn.Embedding.from_pretrained(torch.empty(pieces, width))
        self.positions = nn.Embedding.from_pretrained(torch.empty(positions, width))
        self.norm = nn.LayerNorm(width, eps=epsilon)
        self.layers = nn.ModuleList(
            Layer(width=width, epsilon=epsilon, **layer) for _ in range(depth)
        )
        self._shared = 0

    def configure(self, *, frozen_layers: int, dropout: float) -> None:
        """Freeze the embeddings and the lowest layers, and put dropout in the others."""
        self.requires_grad_(False)
        self._shared = min(frozen_layers, len(self.layers) - 1)
        for i, layer in enumerate(self.layers):
            layer.requires_grad_(i >= frozen_layers)
            layer.dropout = Dropout(dropout if i >= frozen_layers else 0.0)

    @torch.no_grad()
    def round_weights(self) -> None:
        """To what 16 bits hold, so that they are stored in half the room."""
        for weight in self.parameters():
            if weight.ndim == 2:
                weight.copy_(weight.half())

    def keep_lowest(self, depth: int) -> None:
        """Drop the upper layers, which a task misses least (Sajjad et al. 2023)."""
        self.layers = nn.ModuleList(list(self.layers)[:depth])
        self.settings["depth"] = len(self.layers)

    def forward(self, batch: Packed, precision: torch.autocast, layers: bool = False) -> Tensor:
        """A vector for each word, (words, width). With `layers`, what `Packed.by_layer` gives."""
        with precision:
            if not layers:
                return next(self.passes(batch, 1))
            states = [self._embed(batch)]
            for layer in self.layers:
                states.append(layer(states[-1], batch))
            return batch.by_layer(states[1:])

    def passes(self, batch: Packed, count: int) -> Iterator[Tensor]:
        """Repeat `forward`, running the frozen layers once: they have no dropout."""
        shared = self._embed(batch)
        for layer in self.layers[: self._shared]:
            shared = layer(shared, batch)
        for _ in range(count):
            states = shared
            for layer in self.layers[self._shared : -1]:
                states = layer(states, batch)
            yield self.layers[-1](states, batch, firsts_only=True)

    def _embed(self, batch: Packed) -> Tensor:
        return self.norm(self.pieces(batch.ids).float() + self.positions(batch.positions))
