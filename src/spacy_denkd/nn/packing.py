from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class Packed:
    """Windows laid end to end, without padding.

    Dense layers, which are nearly all of the work, run on the flat pieces. Attention
    alone sees rows: several windows to a row, kept apart by a block-diagonal mask.
    """

    ids: Tensor  # (pieces,)
    positions: Tensor  # (pieces,), from 0 in each window
    lengths: list[int]  # pieces in each window
    firsts: Tensor  # (words,), indices into the pieces
    slots: Tensor  # (pieces,), each piece's cell in the flattened rows
    mask: Tensor  # (rows, 1, width, width), true where attention is allowed

    def to_rows(self, flat: Tensor) -> Tensor:
        """(pieces, ...) to (rows, width, ...), with zeros in the other cells."""
        rows, _, width, _ = self.mask.shape
        cells = flat.new_zeros(rows * width, *flat.shape[1:])
        return cells.index_copy_(0, self.slots, flat).unflatten(0, (rows, width))

    def by_layer(self, states: Sequence[Tensor]) -> Tensor:
        """From each layer's (pieces, width) to (words, layers + 1, width).

        After a word's own vectors comes the last layer's for the piece that opens its window.
        """
        openings = states[-1][self.firsts - self.positions[self.firsts]]
        return torch.stack([*(layer[self.firsts] for layer in states), openings], dim=1)


def pack(
    ids: Sequence[NDArray[np.integer]], firsts: Sequence[NDArray[np.integer]], device: torch.device
) -> Packed:
    """Pack windows, given each one's piece ids and the indices of its first pieces."""
    lengths = [len(window) for window in ids]
    width = max(lengths)
    cells = np.empty(len(ids), dtype=int)
    cell = 0
    for i in np.argsort(lengths, kind="stable")[::-1]:
        if cell % width + lengths[i] > width:
            cell += -cell % width
        cells[i] = cell
        cell += lengths[i]
    starts = np.cumsum(lengths) - lengths
    window = np.repeat(np.arange(len(ids)), lengths)
    positions = np.arange(len(window)) - starts[window]
    slots = cells[window] + positions
    # Empty cells attend to each other: a row of the mask with nothing allowed gives NaN.
    owners = np.full(cell + -cell % width, -1)
    owners[slots] = window
    rows = torch.as_tensor(owners, device=device).view(-1, 1, width)
    picked = [start + first for start, first in zip(starts, firsts, strict=True)]
    return Packed(
        ids=torch.as_tensor(np.concatenate(ids), device=device),
        positions=torch.as_tensor(positions, device=device),
        lengths=lengths,
        firsts=torch.as_tensor(np.concatenate(picked), device=device),
        slots=torch.as_tensor(slots, device=device),
        mask=rows.unsqueeze(2) == rows.unsqueeze(3),
    )
