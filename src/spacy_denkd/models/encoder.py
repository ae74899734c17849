import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model, Optimizer, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..defaults import DEFAULT_ENCODER
from ..errors import DenkdError, check_choice, check_range
from ..nn import pretrained
from ..nn.bert import PackedBert
from ..nn.cpu import has_native_bf16
from ..nn.dense import forget_layouts
from ..nn.packing import Packed, pack
from ..support.batching import by_doc, by_size
from ..support.fingerprints import public_name
from ..text.pieces import Piecer
from ..text.tags import Ints
from .devices import batch_size
from .shim import LazyShim
from .windows import Windowing, pieces_in, tagged_pieces

ARCHITECTURES = ("spacy-denkd.Encoder.v1", "spacy-denkd.Encoder.v2")


def _version(running: bool) -> Callable[..., Model[list[Doc], list[Floats2d]]]:
    """Version 2 reads running text, and version 1 each token alone."""

    def build_encoder(
        name: str = DEFAULT_ENCODER,
        frozen_layers: int = 3,
        dropout: float = 0.1,
        window: int = 128,
        overlap: int = 32,
        batch_pieces: int = 1536,
        precision: str = "auto",
        depth: int | None = None,
        plain_text: bool = False,
    ) -> Model[list[Doc], list[Floats2d]]:
        """A Hugging Face encoder that gives each word the vector of its first piece.

        The pretrained weights are read when the model is initialised, never when it is
        built, so a saved pipeline loads without them. docs/reference.md has the settings.
        """
        check_range("frozen_layers", frozen_layers, 0)
        check_range("dropout", dropout, 0, 1)
        check_range("batch_pieces", batch_pieces, 1)
        check_choice("precision", precision, ("auto", "bf16", "fp32"))
        if depth is not None:
            check_range("depth", depth, 1)
        windowing = Windowing(window, overlap, plain_text, running)
        settings = Settings(name, frozen_layers, dropout, windowing, batch_pieces, precision, depth)
        return Model(
            "denkd_encoder",
            _forward,
            init=_init,
            dims={"nO": None},
            attrs={"dropout_passes": _dropout_passes, "lower_vectors": _lower_vectors},
            shims=[EncoderShim(settings)],
        )

    return build_encoder


build_encoder_v1 = registry.architectures(ARCHITECTURES[0], func=_version(running=False))
build_encoder_v2 = registry.architectures(ARCHITECTURES[1], func=_version(running=True))


@dataclass(frozen=True)
class Settings:
    name: str
    frozen_layers: int
    dropout: float
    windowing: Windowing
    batch_pieces: int
    precision: str
    depth: int | None


class EncoderShim(LazyShim):
    piecer: Piecer

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def take(self, encoder: pretrained.Encoder, tokenizer_json: str) -> None:
        check_range("window", self.settings.windowing.size, 8, encoder.max_pieces)
        if self.settings.depth is not None:
            if not isinstance(encoder, PackedBert):
                raise DenkdError(
                    "depth works with BERT, RoBERTa, XLM-R and CamemBERT. Set it to null."
                )
            encoder.keep_lowest(self.settings.depth)
        encoder.configure(frozen_layers=self.settings.frozen_layers, dropout=self.settings.dropout)
        self.piecer = Piecer(tokenizer_json)
        self.hold(encoder)

    def continue_from(self, other: "EncoderShim") -> bool:
        """Take over a trained encoder, unless ours names another. Then load that one."""
        if other.settings.name not in (self.settings.name, public_name(self.settings.name)):
            encoder, tokenizer_json = pretrained.load_pretrained(self.settings.name)
            # One encoder may have two names, such as its hub name and a folder's.
            if not pretrained.is_origin_of(encoder, other.module):
                self.take(encoder, tokenizer_json)
                return False
        self.take(other.module, other.piecer.tokenizer_json)
        return True

    def describe(self) -> dict[str, Any]:
        return {
            "encoder": json.dumps(self.module.settings),
            "tokenizer": self.piecer.tokenizer_json,
        }

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        encoder = pretrained.restore(json.loads(description["encoder"]), weights)
        self.take(encoder, description["tokenizer"])

    def autocast(self, is_train: bool) -> torch.autocast:
        # Only packed batches on a CPU give a text the same bf16 result beside any others.
        is_safe = is_train or (isinstance(self.module, PackedBert) and self.device.type == "cpu")
        wanted = {"auto": is_safe, "bf16": True, "fp32": False}[self.settings.precision]
        return autocast(self.device, wanted)

    def finish_update(self, optimizer: Optimizer) -> None:
        super().finish_update(optimizer)
        forget_layouts(self.module)

    def batches(
        self, docs: list[Doc], *, to_predict: bool = False
    ) -> Iterator[tuple[Ints, Tensor, Packed]]:
        """Packed windows, with their words' rows among all the docs' words and in the output."""
        own = self.settings
        windows = list(own.windowing(docs, self.piecer, to_predict=to_predict))
        if to_predict:
            windows.sort(key=pieces_in)
        for batch in by_size(windows, pieces_in, batch_size(own.batch_pieces, self.device)):
            batch.sort(key=pieces_in)  # equal lengths share a call of attention
            firsts, places = tagged_pieces(batch)
            packed = pack([w.ids for w in batch], firsts, self.device)
            rows = np.concatenate([w.words for w in batch])
            yield rows, torch.as_tensor(places, device=self.device), packed


def autocast(device: torch.device, wanted: bool) -> torch.autocast:
    """bf16, if it is wanted and the device has it."""
    if device.type == "cuda":
        # bf16 has the range of fp32, so unlike fp16 it needs no scaling of the loss.
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=wanted and is_native)
    wanted = wanted and device.type == "cpu"
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and has_native_bf16())


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    shim = cast(EncoderShim, model.shims[0])
    if not shim.is_loaded:
        shim.take(*pretrained.load_pretrained(shim.settings.name))
    model.set_dim("nO", shim.module.width)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    vectors, backprop = encode(model, docs, is_train)
    return by_doc(vectors, docs), lambda d_vectors: backprop(model.ops.xp.concatenate(d_vectors))


def _lower_vectors(model: Model, docs: list[Doc]) -> list[Floats2d]:
    """Those of the layer that is two thirds of the way up."""
    states = encode(model, docs, False, layers=True)[0][:, :-1]
    vectors = states[:, max(0, 2 * states.shape[1] // 3 - 1)].copy()
    return by_doc(vectors, docs)


def encode(
    model: Model, docs: list[Doc], is_train: bool, *, layers: bool = False
) -> tuple[Any, Callable]:
    """One array for the tokens of all docs. With `layers`, it is as `Packed.by_layer` gives it."""
    shim = cast(EncoderShim, model.shims[0])
    vectors, tokens = None, sum(map(len, docs))
    pending = []
    for rows, places, batch in shim.batches(docs, to_predict=not is_train):
        # The module enters the precision itself: around it, Thinc turns autocast off on a GPU.
        inputs = ArgsKwargs((batch, shim.autocast(is_train), layers), {})
        output, backprop_batch = shim(inputs, is_train)
        output = output.index_select(0, places)
        if vectors is None:
            vectors = model.ops.xp.zeros((tokens, *output.shape[1:]), dtype="float32")
        vectors[rows] = torch2xp(output.float(), ops=model.ops)
        if output.requires_grad:
            pending.append((rows, output, backprop_batch))

    def backprop(d_vectors: Any) -> list[Doc]:
        for rows, output, backprop_batch in pending:
            gradient = xp2torch(d_vectors[rows], device=shim.device).to(output.dtype)
            backprop_batch(ArgsKwargs((output,), {"grad_tensors": gradient}))
        return []

    if vectors is None:  # no token prints anything
        vectors = model.ops.alloc((tokens, *(2,) * layers, shim.module.width))
    return vectors, backprop


def _dropout_passes(
    model: Model, docs: list[Doc], count: int
) -> Iterator[tuple[Ints, int, Floats2d]]:
    """For each batch and pass: the words' rows, the pass's number and the vectors."""
    shim = cast(EncoderShim, model.shims[0])
    shim.module.train()
    for rows, places, batch in shim.batches(docs):
        passes = shim.module.passes(batch, count)
        for i in range(count):
            with shim.autocast(is_train=True):
                output = next(passes).index_select(0, places)
            yield rows, i, cast(Floats2d, torch2xp(output.float(), ops=model.ops))
