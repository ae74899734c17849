"""The soft-label file, written and read one shard at a time. docs/formats.md has its layout."""

import json
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import safetensors.numpy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import DenkdError, check_format
from ..files import replacing
from ..pipeline.targets import SoftLabels

FORMAT_VERSION = 1


def write_soft_labels(
    path: Path, shards: Iterable[tuple[Sequence[Doc], SoftLabels]], *, samples: int
) -> dict[str, Any]:
    """Write shards, each some docs and the labels of all their words. Returns the meta."""
    start = time.monotonic()
    meta: dict[str, Any] = {"format": FORMAT_VERSION, "samples": samples, "shards": 0, "docs": 0}
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        for i, (docs, soft) in enumerate(shards):
            arrays = {"probabilities": soft.probabilities, "variance": soft.variance}
            archive.writestr(f"{i}.spacy", DocBin(attrs=["ORTH"], docs=docs).to_bytes())
            archive.writestr(f"{i}.safetensors", safetensors.numpy.save(arrays))
            meta.update(labels=list(soft.labels), shards=i + 1, docs=meta["docs"] + len(docs))
        meta["seconds"] = round(time.monotonic() - start, 1)
        archive.writestr("meta.json", json.dumps(meta))
    return meta


def read_meta(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, meta):
        return meta


def read_soft_labels(path: Path, vocab: Vocab) -> Iterator[tuple[Doc, SoftLabels]]:
    with _opened(path) as (archive, meta):
        for i in range(meta["shards"]):
            arrays = safetensors.numpy.load(archive.read(f"{i}.safetensors"))
            start = 0
            for doc in DocBin().from_bytes(archive.read(f"{i}.spacy")).get_docs(vocab):
                rows = slice(start, start := start + len(doc))
                probabilities, variance = arrays["probabilities"][rows], arrays["variance"][rows]
                yield doc, SoftLabels(meta["labels"], probabilities, variance)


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
