"""The speed of an encoder that did nothing but its matrix products."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, cast

import numpy as np
import torch
from spacy.tokens import Doc

from spacy_denkd.models.encoder import EncoderShim, build_encoder_v1
from spacy_denkd.models.onnx import require
from spacy_denkd.nn.cpu import has_native_bf16
from spacy_denkd.nn.dense import Dense

from .worker import seconds

_ROWS, _WIDTH, _INNER = 1024, 768, 3072


class Limit:
    """It is measured between the entrants' turns, so that it sees the machine as they do."""

    def __init__(self, encoder: str, docs: list[Doc]) -> None:
        shim = cast(EncoderShim, build_encoder_v1(encoder).initialize().shims[0])
        layers = [x for x in shim.module.modules() if isinstance(x, torch.nn.Linear)]
        pieces = sum(len(batch.ids) for *_, batch in shim.batches(docs, to_predict=True))
        self._per_word = 2 * sum(x.weight.numel() for x in layers) * pieces / sum(map(len, docs))
        self._products = {"fp32": _torch_product(False), "int8": _onnx_product()}
        if has_native_bf16():
            self._products["bf16"] = _torch_product(True)
        self._rates: dict[str, list[float]] = {kind: [] for kind in self._products}

    def measure(self) -> None:
        for kind, product in self._products.items():
            fastest = min(seconds(product) for _ in range(2))
            self._rates[kind].append(2 * _ROWS * _WIDTH * _INNER / fastest)

    def summary(self) -> dict[str, Any]:
        rates = {kind: median(rates) for kind, rates in self._rates.items()}
        return {
            kind: {"gflops": round(rate / 1e9), "words_per_second": round(rate / self._per_word)}
            for kind, rate in rates.items()
        }


def _torch_product(bf16: bool) -> Callable[[], object]:
    dense = Dense(_WIDTH, _INNER).requires_grad_(False)
    input = torch.randn(_ROWS, _WIDTH, dtype=torch.bfloat16 if bf16 else torch.float32)
    return partial(torch.autocast("cpu", torch.bfloat16, enabled=bf16)(dense.forward), input)


def _onnx_product() -> Callable[[], object]:
    onnx, runtime = require("onnx"), require("onnxruntime")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        "product (uint8[m, k] x) => (int32[m, n] y) { y = MatMulInteger(x, w) }"
    )
    weight = np.ones((_WIDTH, _INNER), dtype=np.int8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = runtime.InferenceSession(model.SerializeToString(), options)
    return partial(session.run, None, {"x": np.ones((_ROWS, _WIDTH), dtype=np.uint8)})
