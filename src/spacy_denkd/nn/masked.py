"""An encoder under its pretraining head, cut down to the pieces that one language uses."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .bert import PackedBert
from .packing import Packed

# A piece's vector moves only when the piece is met, so it takes steps this much larger.
_PIECE_PACE = 10.0


class _Pieces(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("pretrained", torch.zeros(count, width))
        self.change = nn.Parameter(torch.zeros(count, width))

    @property
    def weight(self) -> Tensor:
        return self.get_buffer("pretrained") + _PIECE_PACE * self.change

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weight)


class MaskedPieces(nn.Module):
    """Only the pieces' vectors and the lowest layers learn: a tagger keeps those frozen.

    So the layers above stay those that any tagger began from, and the result fits under each.
    """

    ids: Tensor  # the encoder's id of each of our pieces, in rising order

    def __init__(self, *, count: int, layers: int, encoder: dict[str, Any]) -> None:
        super().__init__()
        self.settings = {"count": count, "layers": layers, "encoder": encoder}
        self.layers = layers
        self.encoder: Any = PackedBert(**encoder | {"pieces": 0})
        self.dense = nn.Linear(encoder["width"], encoder["width"])
        self.norm = nn.LayerNorm(encoder["width"], eps=encoder["epsilon"])
        self.requires_grad_(False)
        self.encoder.layers[:layers].requires_grad_(True)
        self.encoder.pieces = _Pieces(count, encoder["width"])
        self.bias = nn.Parameter(torch.zeros(count))
        self.register_buffer("ids", torch.zeros(count, dtype=torch.long))

    @classmethod
    def of(
        cls, encoder: PackedBert, head: dict[str, Tensor], ids: Tensor, layers: int
    ) -> "MaskedPieces":
        new = cls(count=len(ids), layers=layers, encoder=encoder.settings)
        weights = {f"encoder.{name}": x for name, x in encoder.state_dict().items()}
        rows = weights.pop("encoder.pieces.weight")[ids]
        weights |= {"encoder.pieces.pretrained": rows, "encoder.pieces.change": 0 * rows}
        new.load_state_dict(weights | head | {"bias": head["bias"][ids] / _PIECE_PACE, "ids": ids})
        return new

    def forward(self, batch: Packed, answers: Tensor, precision: torch.autocast) -> Tensor:
        """Cross-entropy at the batch's `firsts`. Ids and answers count among our own pieces."""
        states = self.norm(F.gelu(self.dense(self.encoder(batch, precision).float())))
        logits = F.linear(states, self.encoder.pieces.weight, _PIECE_PACE * self.bias)
        return F.cross_entropy(logits, answers)

    @torch.no_grad()
    def put_under(self, encoder: PackedBert) -> None:
        """Give a tagger's encoder what was learnt, in the parts that it has not trained itself."""
        encoder.pieces.float().weight[self.ids] = self.encoder.pieces.weight
        for theirs, ours in zip(encoder.layers, self.encoder.layers[: self.layers], strict=False):
            if not any(weight.requires_grad for weight in theirs.parameters()):
                theirs.load_state_dict(ours.state_dict())
