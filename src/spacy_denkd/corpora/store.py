"""The soft-label file, written and read one shard at a time. docs/formats.md has its layout."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import safetensors.numpy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import DenkdError, check_format
from ..pipeline.targets import SoftLabels
from ..support.batching import by_size
from ..support.files import replacing
from ..text.tags import Floats

FORMAT_VERSION = 1
SHARD_WORDS = 2000
# The arrays from the dropout passes, and those from the pass without dropout.
SAMPLED = frozenset({"probabilities", "variance"})
PLAIN = frozenset({"one_pass", "one_head", "discrepancy"})

Labelled = tuple[Doc, SoftLabels]
LabelStep = Callable[[list[Labelled]], list[Labelled]]


class Shard(NamedTuple):
    docs: int
    text: bytes  # a DocBin
    arrays: bytes  # from `pack_arrays`, for all the words of the docs


def pack_arrays(arrays: Mapping[str, Floats]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(x) for name, x in arrays.items()})


def write_soft_labels(
    path: Path, shards: Iterable[Shard], labels: Sequence[str], **more: Any
) -> dict[str, Any]:
    """Returns the file's meta."""
    meta: dict[str, Any] = {"format": FORMAT_VERSION, "labels": list(labels), **more}
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        for i, shard in enumerate(shards):
            archive.writestr(f"{i}.spacy", shard.text)
            archive.writestr(f"{i}.safetensors", shard.arrays)
            meta.update(shards=i + 1, docs=meta.get("docs", 0) + shard.docs)
        archive.writestr("meta.json", json.dumps(meta))
    return meta


def in_shards(labelled: Iterable[Labelled]) -> Iterator[Shard]:
    for batch in by_size(labelled, lambda x: len(x[0]), SHARD_WORDS):
        rows = [
            {**x.arrays, "probabilities": x.probabilities, "variance": x.variance} for _, x in batch
        ]
        arrays = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        text = DocBin(["ORTH"], docs=(doc for doc, _ in batch)).to_bytes()
        yield Shard(len(batch), text, pack_arrays(arrays))


def read_meta(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, meta):
        return meta


def read_soft_labels(path: Path, vocab: Vocab, needed: Set[str] = SAMPLED) -> Iterator[Labelled]:
    with _opened(path) as (archive, meta):
        for i in range(meta["shards"]):
            arrays = safetensors.numpy.load(archive.read(f"{i}.safetensors"))
            if missing := sorted(needed - arrays.keys()):
                raise DenkdError(
                    f"The student reads {' and '.join(missing)}, from a pass without dropout, "
                    f"which {path} lacks. Write it with `denkd label --plain`."
                )
            end = 0
            for doc in DocBin().from_bytes(archive.read(f"{i}.spacy")).get_docs(vocab):
                start, end = end, end + len(doc)
                own = {name: array[start:end] for name, array in arrays.items()}
                yield doc, SoftLabels(meta["labels"], own["probabilities"], own["variance"], own)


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
