from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .packing import Packed


class PaddedEncoder(nn.Module):
    """Any other Hugging Face encoder, run by transformers on padded batches."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.settings = model.config.to_dict()
        self.settings.pop("_name_or_path", None)
        self.width: int = model.config.hidden_size
        self.max_pieces: int = getattr(model.config, "max_position_embeddings", 512)

    def configure(self, *, frozen_layers: int, dropout: float) -> None:
        """Freeze the embeddings and the lowest layers, and put dropout in the others."""
        depth = self.model.config.num_hidden_layers
        stacks = (m for m in self.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        embeddings = getattr(self.model, "embeddings", self.model.get_input_embeddings())
        frozen = nn.ModuleList([embeddings, *list(next(stacks, []))[:frozen_layers]])
        for part, trains in ((self.model, True), (frozen, False)):
            part.requires_grad_(trains)
            for module in part.modules():
                if isinstance(module, nn.Dropout):
                    module.p = dropout if trains else 0.0

    def forward(self, batch: Packed, precision: torch.autocast, layers: bool = False) -> Tensor:
        """A vector for each word, (words, width). With `layers`, what `Packed.by_layer` gives."""
        with precision:
            if not layers:
                return next(self.passes(batch, 1))
            output, mask = self._run(batch, output_hidden_states=True)
            return batch.by_layer([states[mask] for states in output.hidden_states[1:]])

    def passes(self, batch: Packed, count: int) -> Iterator[Tensor]:
        for _ in range(count):
            output, mask = self._run(batch)
            yield output.last_hidden_state[mask][batch.firsts]

    def _run(self, batch: Packed, **options: bool) -> tuple[Any, Tensor]:
        padding = self.model.config.pad_token_id or 0
        ids = pad_sequence(list(batch.ids.split(batch.lengths)), True, padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor(batch.lengths)[:, None]
        mask = mask.to(ids.device)
        return self.model(input_ids=ids, attention_mask=mask.long(), **options), mask
