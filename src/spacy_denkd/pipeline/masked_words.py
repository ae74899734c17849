"""A component that teaches an encoder the target language, by guessing hidden pieces of words."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import Model, Optimizer
from torch import Tensor

from ..errors import DenkdError
from ..models.encoder import EncoderShim, autocast
from ..models.optimizer import AdamW
from ..models.shim import LazyShim, lazy_shims, weights_in
from ..models.windows import Windowing
from ..nn.bert import PackedBert
from ..nn.masked import MaskedPieces
from ..nn.packing import pack
from ..nn.pretrained import Masked, load_masked
from ..support.progress import msg
from ..text.pieces import Piecer
from ..text.tags import Ints

_WINDOWING = Windowing(128, 0, plain_text=True, running=True)
_CHOSEN, _HIDDEN = 0.2, 0.85  # of the pieces, and of those chosen
# A guess is among the pieces of the first number of sentences, whatever the size of the text.
_SAMPLE, _PROBED_SENTENCES, _PROBE_BATCH = 1000, 200, 50


class _Shim(LazyShim):
    def describe(self) -> dict[str, Any]:
        return self.module.settings

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        with torch.device("meta"):
            module = MaskedPieces(**description)
        module.load_state_dict(weights, assign=True)
        self.hold(module)


class Guesser:
    """A pretrained encoder under its head, which guesses among the pieces of some docs."""

    def __init__(self, loaded: Masked, docs: Sequence[Doc], layers: int = 0) -> None:
        encoder, tokenizer_json, head, mask = loaded
        self.piecer = Piecer(tokenizer_json)
        self.ids = np.unique(np.concatenate([[mask], *self._windows(docs)]))
        self.mask = np.searchsorted(self.ids, mask)
        self.shim = _Shim()
        self.shim.hold(MaskedPieces.of(encoder, head, torch.as_tensor(self.ids), layers))

    def loss(self, docs: Sequence[Doc], random: Any = np.random) -> Tensor | None:
        inputs, places, answers = [], [], []
        for window in self._windows(docs):
            ids, inner = np.searchsorted(self.ids, window), np.arange(1, len(window) - 1)
            chosen = random.permutation(inner)[: max(1, int(_CHOSEN * len(inner)))]
            answers.append(ids[chosen])
            ids[chosen[random.random(len(chosen)) < _HIDDEN]] = self.mask
            inputs.append(ids)
            places.append(chosen)
        if not inputs:
            return None
        device = self.shim.device
        right = torch.as_tensor(np.concatenate(answers), device=device)
        return self.shim.module(pack(inputs, places, device), right, autocast(device, True))

    def _windows(self, docs: Sequence[Doc]) -> list[Ints]:
        found = _WINDOWING(docs, self.piecer, to_predict=False)
        return sorted((window.ids for window in found), key=len)


@torch.no_grad()
def first_loss(loaded: Masked, docs: Sequence[Doc]) -> float:
    """How badly a pretrained encoder guesses the hidden pieces of this text."""
    sample = Random(0).sample(docs, min(len(docs), _SAMPLE))
    guesser, random = Guesser(loaded, sample), np.random.default_rng(0)
    batches = minibatch(sample[:_PROBED_SENTENCES], _PROBE_BATCH)
    losses = [(loss, len(x)) for x in batches if (loss := guesser.loss(x, random)) is not None]
    total = sum(loss.item() * size for loss, size in losses)
    return round(total / max(1, sum(size for _, size in losses)), 2)


class MaskedWords(TrainablePipe):
    """It sets no annotation. A tagger takes what it has learnt, with `lower_layers_from`."""

    description = "denkd_masked_words component"

    def __init__(
        self, nlp: Language, name: str, encoder: str, layers: int, known_below: float
    ) -> None:
        self.vocab, self.name = nlp.vocab, name
        self.encoder, self.layers, self.known_below = encoder, layers, known_below
        self.shim = _Shim()  # without weights, if there is nothing to learn
        self.model: Model = Model(name, lambda *_: (None, None), shims=[self.shim])
        self.cfg: dict[str, Any] = {}

    def predict(self, docs: Iterable[Doc]) -> None:
        pass

    def set_annotations(self, docs: Iterable[Doc], predictions: None) -> None:
        pass

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        if not (loaded := load_masked(self.encoder)):
            msg.info(f"{self.encoder} has no head for masked words, so it stays as it is.")
            return
        docs = [example.predicted for example in get_examples()]
        self.cfg["first_loss"] = loss = first_loss(loaded, docs)
        if loss < self.known_below:
            msg.info(f"{self.encoder} knows this language (loss {loss}), so it stays as it is.")
        else:
            self.guesser = Guesser(loaded, docs, self.layers)
            self.shim = self.model.shims[0] = self.guesser.shim

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        docs = [example.predicted for example in examples]
        if self.shim.is_loaded and (loss := self.guesser.loss(docs)) is not None:
            loss.backward()
            losses[self.name] += loss.item()
            if sgd not in (None, False):
                self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if self.shim.is_loaded and isinstance(sgd, AdamW):
            sgd.step(self.model)
        elif self.shim.is_loaded:
            self.model.finish_update(sgd)

    def put_under(self, tagger: Model) -> None:
        if not self.shim.is_loaded:
            return
        ours = self.shim.module
        for shim in lazy_shims(tagger):
            if isinstance(shim, EncoderShim) and isinstance(shim.module, PackedBert):
                rows, pretrained = shim.module.pieces.weight, ours.encoder.pieces.pretrained
                if len(rows) > ours.ids.max() and torch.equal(
                    rows[ours.ids].half(), pretrained.half()
                ):
                    return ours.put_under(shim.module)
        raise DenkdError(
            f"The masked words were learnt on {self.encoder}, and the tagger's lower layers are "
            "not that encoder's. Name the same one, or set lower_layers_from = null."
        )

    def to_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> None:
        with weights_in(Path(path), self.model):
            super().to_disk(path, exclude=exclude)

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> "MaskedWords":
        with weights_in(Path(path), self.model):
            return super().from_disk(path, exclude=exclude)
