"""The int8 graph that `denkd export` writes, run by ONNX Runtime. It needs no torch."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, NoReturn, cast

import numpy as np
import srsly
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, Shim
from thinc.types import Floats2d

from ..errors import DenkdError, check_range
from ..support.batching import by_doc, by_size
from ..text.pieces import Piecer, Window
from ..text.tags import Floats, Ints
from .windows import Windowing, pieces_in, tagged_pieces

EXPORTED = "denkd_onnx_tagger"
NO_DROPOUT = (
    "An int8 encoder has no dropout, so it cannot give token._.mc_variance. "
    "Set mc_samples = 0, or use the original pipeline."
)


@registry.architectures("spacy-denkd.OnnxTagger.v1")
def build_onnx_tagger_v1(
    window: int = 128,
    overlap: int = 32,
    batch_pieces: int = 192,
    plain_text: bool = False,
    running: bool = True,
) -> Model[list[Doc], list[Floats2d]]:
    """The encoder and its head. It only predicts, and gets its weights from `denkd export`."""
    shim = OnnxShim(Windowing(window, overlap, plain_text, running), batch_pieces)
    model: Model = Model(EXPORTED, _forward, shims=[shim])
    model.set_ref("tok2vec", model)
    return model


@registry.architectures("spacy-denkd.OnnxEncoder.v1")
def build_onnx_v1(
    window: int = 128, overlap: int = 32, batch_pieces: int = 192, plain_text: bool = False
) -> Model[list[Doc], list[Floats2d]]:
    """The encoder alone, under a head in torch, as earlier releases exported it."""
    shim = OnnxShim(Windowing(window, overlap, plain_text, running=False), batch_pieces)
    return Model("denkd_onnx_encoder", _forward, attrs={"dropout_passes": None}, shims=[shim])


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


class OnnxShim(Shim):
    piecer: Piecer
    width: int | None = None
    _is_narrow = False

    def __init__(self, windowing: Windowing, batch_pieces: int) -> None:
        check_range("batch_pieces", batch_pieces, 1)
        super().__init__(None)
        self.windowing = windowing
        self.batch_pieces = batch_pieces
        self._graph = b""
        self._process = os.getpid()
        # By process and threads. A forked child has none of its parent's threads, so it can
        # neither use the parent's session nor close it.
        self._sessions: dict[tuple[int, int], Any] = {}

    def take(self, graph: bytes, tokenizer_json: str, *, is_narrow: bool = False) -> None:
        """In a narrow encoder, no product is large enough to share between threads."""
        self._graph, self.piecer, self._sessions = graph, Piecer(tokenizer_json), {}
        self._is_narrow = is_narrow
        self.width = self._session(1 if is_narrow else self._threads()).get_outputs()[0].shape[1]

    def run(self, docs: Sequence[Doc]) -> Floats:
        """The graph's output for each token of the docs. One that has no piece gets zeros."""
        if self.width is None:
            raise DenkdError("The int8 encoder has no weights. Make it with `denkd export`.")
        vectors = np.zeros((sum(map(len, docs)), self.width), dtype=np.float32)
        # In order of length, batches need next to no padding.
        windows = sorted(self.windowing(docs, self.piecer, to_predict=True), key=pieces_in)
        batches = list(by_size(windows, pieces_in, self.batch_pieces))
        # Threads gain more from a batch each than from sharing one, if there are enough batches.
        threads = self._threads()
        workers = threads if self._is_narrow or len(batches) >= 2 * threads else 1
        session = self._session(threads // workers)

        def run(batch: list[Window]) -> None:
            rows = np.concatenate([window.words for window in batch])
            firsts, places = tagged_pieces(batch)
            vectors[rows] = session.run(None, _inputs(batch, firsts))[0][places]

        with ThreadPoolExecutor(workers) as pool:  # which starts no thread until it is used
            list((pool.map if min(workers, len(batches)) > 1 else map)(run, batches))
        return vectors

    def to_bytes(self) -> bytes:
        if not self._graph:
            return b""
        stored = {"graph": self._graph, "tokenizer": self.piecer.tokenizer_json}
        return srsly.msgpack_dumps(stored | {"narrow": self._is_narrow})

    def from_bytes(self, bytes_data: bytes) -> "OnnxShim":
        if bytes_data:
            stored: Any = srsly.msgpack_loads(bytes_data)
            self.take(stored["graph"], stored["tokenizer"], is_narrow=stored.get("narrow", False))
        return self

    def finish_update(self, optimizer: Any) -> None:
        pass

    def to_device(self, device_type: str, device_id: int) -> None:
        """It stays on the CPU."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_sessions": {}}

    def _threads(self) -> int:
        """As many as torch has or would have. The children of `n_process` get one each."""
        if os.getpid() != self._process:
            return 1
        if torch := sys.modules.get("torch"):
            return torch.get_num_threads()
        if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
            return int(asked)
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

    def _session(self, threads: int) -> Any:
        key = (os.getpid(), threads)
        if key not in self._sessions:
            runtime = require("onnxruntime")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = threads
            # Threads that spin after a call would take the cores from other work.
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
        refuse_training()
    vectors = model.ops.xp.asarray(cast(OnnxShim, model.shims[0]).run(docs))
    return by_doc(vectors, docs), refuse_training


def refuse_training(*_: object) -> NoReturn:
    raise DenkdError(
        "An int8 encoder cannot train. Name its component in frozen_components, or train "
        "the original pipeline and export it again."
    )
