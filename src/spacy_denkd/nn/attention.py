"""Attention within each window of a packed batch."""

from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor

from .packing import Packed


def attend(queries: Tensor, keys: Tensor, values: Tensor, batch: Packed) -> Tensor:
    """Each of the three is (pieces, heads, head width). So is the result."""
    if not queries.is_cpu:
        return _in_rows(queries, keys, values, batch)
    # Attention is a few percent of the work, and its bf16 backward pass is slow on a CPU.
    with torch.autocast("cpu", enabled=False):
        method = _in_rows if queries.requires_grad else _by_length
        return method(queries.float(), keys.float(), values.float(), batch)


def _in_rows(queries: Tensor, keys: Tensor, values: Tensor, batch: Packed) -> Tensor:
    """One call for the whole batch, under a block-diagonal mask."""
    rows = [batch.to_rows(part).transpose(1, 2) for part in (queries, keys, values)]
    attended = F.scaled_dot_product_attention(rows[0], rows[1], rows[2], batch.mask)
    return attended.transpose(1, 2).flatten(0, 1).index_select(0, batch.slots)


def _by_length(queries: Tensor, keys: Tensor, values: Tensor, batch: Packed) -> Tensor:
    """One call for each run of equally long windows.

    Unlike a mask, this gives a window the same bits in any batch. That matters in bf16,
    whose rounding turns a difference in the last bit into one in the third digit.
    """
    parts, end = [], 0
    for length, run in groupby(batch.lengths):
        start, end = end, end + length * len(list(run))
        q, k, v = (
            part[start:end].unflatten(0, (-1, length)).transpose(1, 2)
            for part in (queries, keys, values)
        )
        parts.append(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(0, 1))
    return torch.cat(parts)
