"""The int8 encoder that `denkd export` writes, run by ONNX Runtime."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, NoReturn, cast

import numpy as np
import srsly
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, Shim
from thinc.types import Floats2d

from ..errors import DenkdError, check_range
from ..nn.cpu import SharesCores
from ..support.batching import by_size
from ..text.pieces import Piecer, Window
from ..text.tags import Floats, Ints
from .windows import Windowing, pieces_in, tagged_pieces

ARCHITECTURES = ("spacy-denkd.OnnxEncoder.v1", "spacy-denkd.OnnxEncoder.v2")


def _version(running: bool) -> Callable[..., Model[list[Doc], list[Floats2d]]]:
    """Version 2 reads running text, and version 1 each token alone."""

    def build_onnx_encoder(
        window: int = 128,
        overlap: int = 32,
        batch_pieces: int = 192,
        plain_text: bool = False,
    ) -> Model[list[Doc], list[Floats2d]]:
        """It only predicts, and gets its weights from `denkd export`."""
        check_range("batch_pieces", batch_pieces, 1)
        return Model(
            "denkd_onnx_encoder",
            _forward,
            attrs={"dropout_passes": None},
            shims=[OnnxShim(Windowing(window, overlap, plain_text, running), batch_pieces)],
        )

    return build_onnx_encoder


build_onnx_v1 = registry.architectures(ARCHITECTURES[0], func=_version(running=False))
build_onnx_v2 = registry.architectures(ARCHITECTURES[1], func=_version(running=True))


def require(name: str) -> Any:
    """A module of the extra `onnx`."""
    # Unless this is set before the import, ONNX Runtime sends usage data to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        raise DenkdError(
            f"An int8 pipeline needs {name}. Install it with: pip install 'spacy-denkd[onnx]'"
        ) from error


class OnnxShim(SharesCores, Shim):
    piecer: Piecer

    def __init__(self, windowing: Windowing, batch_pieces: int) -> None:
        super().__init__(None)
        self.windowing = windowing
        self.batch_pieces = batch_pieces
        self._graph = b""
        # By process and threads. A forked child has none of its parent's threads, so it can
        # neither use the parent's session nor close it.
        self._sessions: dict[tuple[int, int], Any] = {}

    def take(self, graph: bytes, tokenizer_json: str) -> None:
        self._graph, self.piecer, self._sessions = graph, Piecer(tokenizer_json), {}
        self.width: int = self._session(torch.get_num_threads()).get_outputs()[0].shape[1]

    def encode(self, docs: list[Doc]) -> Floats:
        """A vector for each token of the docs."""
        if not self._graph:
            raise DenkdError("The int8 encoder has no weights. Make it with `denkd export`.")
        vectors = np.zeros((sum(map(len, docs)), self.width), dtype=np.float32)
        # In order of length, batches need next to no padding.
        windows = sorted(self.windowing(docs, self.piecer, to_predict=True), key=pieces_in)
        batches = list(by_size(windows, pieces_in, self.batch_pieces))
        # Threads gain more from a batch each than from sharing one, if there are enough batches.
        threads = torch.get_num_threads()
        workers = threads if len(batches) >= 2 * threads else 1
        session = self._session(threads // workers)

        def run(batch: list[Window]) -> None:
            rows = np.concatenate([window.words for window in batch])
            firsts, places = tagged_pieces(batch)
            vectors[rows] = session.run(None, _inputs(batch, firsts))[0][places]

        with ThreadPoolExecutor(workers) as pool:  # which starts no thread until it is used
            list((pool.map if workers > 1 else map)(run, batches))
        return vectors

    def to_bytes(self) -> bytes:
        if not self._graph:
            return b""
        return srsly.msgpack_dumps({"graph": self._graph, "tokenizer": self.piecer.tokenizer_json})

    def from_bytes(self, bytes_data: bytes) -> "OnnxShim":
        if bytes_data:
            stored: Any = srsly.msgpack_loads(bytes_data)
            self.take(stored["graph"], stored["tokenizer"])
        return self

    def finish_update(self, optimizer: Any) -> None:
        pass

    def to_device(self, device_type: str, device_id: int) -> None:
        """It stays on the CPU."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_sessions": {}}

    def _session(self, threads: int) -> Any:
        key = (os.getpid(), threads)
        if key not in self._sessions:
            runtime = require("onnxruntime")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = threads
            # Threads that spin after a call would take the cores from the heads.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[key] = runtime.InferenceSession(
                self._graph, options, providers=["CPUExecutionProvider"]
            )
        return self._sessions[key]


def _inputs(batch: list[Window], firsts: list[Ints]) -> dict[str, np.ndarray]:
    lengths = np.array([len(window.ids) for window in batch], dtype=np.int32)
    ids = np.zeros((len(batch), lengths.max()), dtype=np.int64)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.concatenate([w.ids for w in batch])
    flat = np.concatenate([i * ids.shape[1] + own for i, own in enumerate(firsts)])
    return {"ids": ids, "lengths": lengths, "firsts": flat}


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    if is_train:
        _refuse_training()
    vectors = model.ops.xp.asarray(cast(OnnxShim, model.shims[0]).encode(docs))
    ends = np.cumsum([len(doc) for doc in docs]).tolist()
    return model.ops.xp.split(vectors, ends)[:-1], _refuse_training


def _refuse_training(*_: object) -> NoReturn:
    raise DenkdError(
        "An int8 encoder cannot train. Name its component in frozen_components, or train "
        "the original pipeline and export it again."
    )
