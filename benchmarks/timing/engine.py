"""A peer's process, for a Python that has optimum-onnx, and perhaps OpenVINO with NNCF.

Optimum needs transformers 4, so this imports nothing of the plugin. It reads requests as lines
of JSON. The first gives the encoder, and gets the engines' names. Each other gets its seconds.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

TAGS = ["O", *(f"{prefix}-{label}" for label in ("LOC", "ORG", "PER") for prefix in "BI")]
WINDOW, OVERLAP = 128, 32

Engine = Callable[[dict[str, Any]], Any]  # from a padded batch to its logits


def save_onnx(encoder: str, depth: int | None, folder: Path) -> Any:
    """Returns the tokenizer."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from optimum.onnxruntime import ORTModelForTokenClassification, ORTOptimizer, ORTQuantizer
    from optimum.onnxruntime.configuration import AutoQuantizationConfig, OptimizationConfig
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    model = AutoModelForTokenClassification.from_pretrained(
        encoder,
        id2label=dict(enumerate(TAGS)),
        attn_implementation="eager",  # the only one that ONNX Runtime fuses
        **({"num_hidden_layers": depth} if depth else {}),
    )
    model.classifier.bias.data[0] = 100  # random entities would cost it time to assemble
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    for part in (model, tokenizer):
        part.save_pretrained(folder / "torch")
    exported = ORTModelForTokenClassification.from_pretrained(folder / "torch", export=True)
    exported.save_pretrained(folder / "plain")
    ORTOptimizer.from_pretrained(exported).optimize(OptimizationConfig(2), folder / "fused")
    config = AutoQuantizationConfig.avx512_vnni(is_static=False, per_channel=True)
    ORTQuantizer.from_pretrained(folder / "plain").quantize(config, folder / "plain-int8")
    # Optimum cannot pass on the option that a fused graph needs.
    (folder / "fused-int8").mkdir()
    files = next(folder.glob("fused/*.onnx")), folder / "fused-int8/model.onnx"
    quantize_dynamic(
        *files, per_channel=True, extra_options={"DefaultTensorType": TensorProto.FLOAT}
    )
    return tokenizer


def onnx_runtime(folder: Path, threads: int) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(next(folder.glob("*.onnx")), options)
    names = [x.name for x in session.get_inputs()]
    return lambda batch: session.run(None, {name: batch[name] for name in names})[0]


def openvino(path: Path, threads: int, sample: Sequence[dict[str, Any]]) -> Engine:
    """In int8 with fixed scales, if there is a sample to set them. Or else as it sees fit."""
    import nncf
    from openvino import Core

    model = (core := Core()).read_model(path)
    names = [x.any_name for x in model.inputs]
    if sample:
        data = nncf.Dataset([{name: batch[name] for name in names} for batch in sample])
        model = nncf.quantize(model, data, model_type=nncf.ModelType.TRANSFORMER)
    compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": threads})
    return lambda batch: compiled({name: batch[name] for name in names})[0]


def batches(tokenizer: Any, texts: list[str], size: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The windows in order of length, with their padded ids."""
    encoded = tokenizer(
        texts, truncation=True, max_length=WINDOW, stride=OVERLAP, return_overflowing_tokens=True
    )
    windows = sorted(encoded.encodings, key=len)
    for start in range(0, len(windows), size):
        own = windows[start : start + size]
        mask = np.arange(len(own[-1])) < np.array(list(map(len, own)))[:, None]
        ids = np.full(mask.shape, tokenizer.pad_token_id, dtype=np.int64)
        ids[mask] = np.concatenate([window.ids for window in own])
        arrays = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        yield own, arrays | {"token_type_ids": 0 * ids}


def entities(engine: Engine, tokenizer: Any, texts: list[str], size: int) -> list[Any]:
    """Each piece's best tag, which is far less work than a Hugging Face pipeline does."""
    found: list[Any] = []
    for windows, batch in batches(tokenizer, texts, size):
        for window, tags in zip(windows, engine(batch).argmax(axis=-1), strict=True):
            for i in np.flatnonzero(tags[: len(window)]).tolist():
                start, end = window.offsets[i]
                start = found.pop()[0] if TAGS[tags[i]][0] == "I" and found else start
                found.append((start, end, TAGS[tags[i]][2:]))
    return found


def main() -> None:
    os.environ.update(CI="true", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")  # or they send usage data
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # for what the libraries print
    requests = map(json.loads, sys.stdin)
    encoder, depth, threads, texts = next(requests)
    with TemporaryDirectory() as name:
        tokenizer = save_onnx(encoder, depth, folder := Path(name))
        engines = {
            f"Optimum int8, {kind}": onnx_runtime(folder / f"{kind}-int8", threads)
            for kind in ("plain", "fused")
        }
        if find_spec("openvino") and find_spec("nncf"):
            sample = [batch for _, batch in batches(tokenizer, texts, 4)]
            engines["OpenVINO"] = openvino(folder / "plain/model.onnx", threads, ())
            engines["OpenVINO int8"] = openvino(folder / "plain/model.onnx", threads, sample)
        print(json.dumps(list(engines)), file=answers, flush=True)
        for engine, texts, size in requests:
            start = time.perf_counter()
            for part in ([text] for text in texts) if size == 0 else [texts]:
                entities(engines[engine], tokenizer, part, size or 1)
            print(time.perf_counter() - start, file=answers, flush=True)


if __name__ == "__main__":
    main()
