"""What a pretrained encoder knows of a word out of context, as static vectors for a CNN."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numpy as np
import srsly
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Dropout, Linear, Model, Shim, add, chain, list2array
from thinc.types import Floats2d

from ..defaults import DEFAULT_ENCODER
from ..errors import DenkdError, check_range
from ..nn.bert import PackedBert
from ..nn.pretrained import load_pretrained
from ..support.batching import by_doc
from ..text.pieces import MAX_WORD_CHARACTERS, Piecer
from ..text.tags import Floats
from ..text.vocabulary import trim

_STEPS = 24  # of the int8 table, in a standard deviation


@registry.architectures("spacy-denkd.PieceCNN.v1")
def build_piece_cnn_v1(
    name: str = DEFAULT_ENCODER,
    dims: int = 96,
    width: int = 96,
    depth: int = 4,
    embed_size: int = 5000,
    window_size: int = 1,
    maxout_pieces: int = 3,
    subword_features: bool = True,
    pretrained_vectors: bool | None = None,
) -> Model[list[Doc], list[Floats2d]]:
    """spaCy's HashEmbedCNN, which also reads the encoder's vectors for each word's pieces.

    Unlike a table of words, they give a vector to a name that training never saw.
    """
    check_range("dims", dims, 1)
    cnn = registry.architectures.get("spacy.HashEmbedCNN.v2")(
        width=width,
        depth=depth,
        embed_size=embed_size,
        window_size=window_size,
        maxout_pieces=maxout_pieces,
        subword_features=subword_features,
        pretrained_vectors=pretrained_vectors,
    )
    lookup: Model = Model("piece_vectors", _look_up, init=_load, shims=[PieceTable(name, dims)])
    hashed: Model = chain(cnn.get_ref("embed"), list2array())
    both: Model = add(hashed, chain(lookup, Dropout(), Linear(width, 2 * dims)))
    embed: Model = Model("piece_embed", _by_doc, init=_init, layers=[both])
    return registry.architectures.get("spacy.Tok2Vec.v2")(embed, cnn.get_ref("encode"))


class PieceTable(Shim):
    """It never trains, and stays on the CPU."""

    def __init__(self, name: str, dims: int) -> None:
        super().__init__(None)
        self.name = name
        self.table = np.zeros((0, dims), dtype=np.int8)
        self.tokenizer = b""

    @cached_property
    def piecer(self) -> Piecer:
        """It is made when it is first used, in the memory that loading has freed."""
        return Piecer(self.tokenizer.decode())

    def take(self, table: np.ndarray, tokenizer: bytes) -> None:
        self.table, self.tokenizer = table, tokenizer
        vars(self).pop("piecer", None)

    def load(self, words: Iterable[str] | None = None) -> None:
        """The principal components of the encoder's table, each with a variance of one.

        Given a language's words, it leaves out the pieces of other alphabets.
        """
        encoder, tokenizer_json = load_pretrained(self.name)
        if isinstance(encoder, PackedBert):
            pieces = encoder.pieces
        else:
            pieces = encoder.model.get_input_embeddings()
        table = torch.nn.functional.normalize(pieces.weight.detach())
        if words is not None:
            with suppress(DenkdError):  # a vocabulary that cannot be trimmed stays whole
                tokenizer_json, kept = trim(tokenizer_json, words, MAX_WORD_CHARACTERS)
                table = table[torch.as_tensor(kept)]
        table -= table.mean(dim=0)
        dims = self.table.shape[1]
        reduced = table @ torch.linalg.eigh(table.T @ table).eigenvectors[:, -dims:]
        reduced /= reduced.std(dim=0).clamp(min=1e-6)
        reduced = torch.nn.functional.pad(reduced, (0, dims - reduced.shape[1]))
        steps = (reduced * _STEPS).round().clamp(-127, 127).to(torch.int8)
        self.take(steps.numpy(), tokenizer_json.encode())

    def vectors(self, docs: list[Doc]) -> Floats:
        """For each word, its first piece's vector beside the mean of all its pieces."""
        if not self.tokenizer:
            raise DenkdError("The piece vectors are not loaded. Call nlp.initialize() first.")
        distinct: dict[str, int] = {}
        words = [distinct.setdefault(token.text, len(distinct)) for doc in docs for token in doc]
        vectors = np.zeros((len(distinct), 2, self.table.shape[1]), dtype=np.float32)
        for vector, word in zip(vectors, distinct, strict=True):
            if pieces := self.piecer.pieces(word):
                rows = self.table[pieces] / _STEPS
                vector[0], vector[1] = rows[0], rows.sum(axis=0) / len(rows)
        return vectors[words].reshape(len(words), 2 * self.table.shape[1])

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps({"table": self.table, "tokenizer": self.tokenizer})

    def from_bytes(self, bytes_data: bytes) -> "PieceTable":
        stored: Any = srsly.msgpack_loads(bytes_data)
        self.take(stored["table"], stored["tokenizer"])
        return self

    def finish_update(self, optimizer: Any) -> None:
        pass

    def to_device(self, device_type: str, device_id: int) -> None:
        pass


def piece_tables(model: Model) -> list[PieceTable]:
    return [shim for node in model.walk() for shim in node.shims if isinstance(shim, PieceTable)]


def _load(model: Model, X: Any = None, Y: Any = None) -> None:
    shim = cast(PieceTable, model.shims[0])
    if not shim.tokenizer:
        shim.load()


def _look_up(model: Model, docs: list[Doc], is_train: bool) -> tuple[Floats2d, Callable]:
    vectors = cast(PieceTable, model.shims[0]).vectors(docs)
    return model.ops.xp.asarray(vectors), lambda _: []


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    model.layers[0].initialize(X=X)


def _by_doc(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    vectors, backprop = model.layers[0](docs, is_train)
    return by_doc(vectors, docs), lambda d_vectors: backprop(model.ops.xp.concatenate(d_vectors))
