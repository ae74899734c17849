"""The soft-label file, written and read one shard at a time. docs/formats.md has its layout."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import safetensors.numpy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import DenkdError, check_choice, check_format
from ..files import replacing
from ..pipeline.targets import SoftLabels
from ..tags import Floats

FORMAT_VERSION = 1
# What a student can learn from, and the array that holds each.
TARGETS = {"mean": "probabilities", "one-pass": "one_pass", "one-head": "one_head"}
UNCERTAINTIES = ("variance", "discrepancy", "none")
# DenKD's own choices, and the only ones that need the dropout passes.
MEAN, VARIANCE = "mean", "variance"


class Shard(NamedTuple):
    docs: int
    text: bytes  # a DocBin
    arrays: bytes  # from `pack_arrays`, for all the words of the docs


def pack_arrays(arrays: Mapping[str, Floats]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(x) for name, x in arrays.items()})


def check_reading(targets: str, uncertainty: str) -> None:
    check_choice("targets", targets, tuple(TARGETS))
    check_choice("uncertainty", uncertainty, UNCERTAINTIES)


def passes_for(corpus: Mapping[str, Any], samples: int) -> tuple[int, bool]:
    """The dropout passes that a student's corpus needs, and whether it needs one without."""
    targets, uncertainty = corpus.get("targets", MEAN), corpus.get("uncertainty", VARIANCE)
    is_sampled = targets == MEAN or uncertainty == VARIANCE
    return samples if is_sampled else 1, targets != MEAN or uncertainty == "discrepancy"


def write_soft_labels(
    path: Path, shards: Iterable[Shard], labels: Sequence[str], *, samples: int, seconds: float
) -> dict[str, Any]:
    """Returns the file's meta."""
    meta: dict[str, Any] = {"format": FORMAT_VERSION, "labels": list(labels), "samples": samples}
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        for i, shard in enumerate(shards):
            archive.writestr(f"{i}.spacy", shard.text)
            archive.writestr(f"{i}.safetensors", shard.arrays)
            meta.update(shards=i + 1, docs=meta.get("docs", 0) + shard.docs)
        meta["seconds"] = seconds
        archive.writestr("meta.json", json.dumps(meta))
    return meta


def read_meta(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, meta):
        return meta


def read_soft_labels(
    path: Path, vocab: Vocab, *, targets: str = MEAN, uncertainty: str = VARIANCE
) -> Iterator[tuple[Doc, SoftLabels]]:
    with _opened(path) as (archive, meta):
        for i in range(meta["shards"]):
            arrays = safetensors.numpy.load(archive.read(f"{i}.safetensors"))
            arrays["none"] = np.zeros_like(arrays["variance"])
            if not {TARGETS[targets], uncertainty} <= arrays.keys():
                raise DenkdError(
                    f'targets = "{targets}" with uncertainty = "{uncertainty}" needs a pass '
                    f"without dropout, which {path} lacks. Write it with `denkd label --plain`."
                )
            probabilities, doubt = arrays[TARGETS[targets]], arrays[uncertainty]
            start = 0
            for doc in DocBin().from_bytes(archive.read(f"{i}.spacy")).get_docs(vocab):
                rows = slice(start, start := start + len(doc))
                yield doc, SoftLabels(meta["labels"], probabilities[rows], doubt[rows])


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    try:
        with ZipFile(path) as archive:
            meta = json.loads(archive.read("meta.json"))
            check_format(str(path), meta["format"], FORMAT_VERSION)
            yield archive, meta
    except (BadZipFile, KeyError, zlib.error) as error:
        raise DenkdError(
            f"{path} is not a whole file of soft labels. Write it with `denkd label`."
        ) from error
