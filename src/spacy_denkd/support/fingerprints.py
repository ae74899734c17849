"""Short digests that tell whether finished work still fits its inputs."""

import json
import os
from collections.abc import Iterable, Iterator
from hashlib import blake2b, file_digest
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

_BYTES = 12


def fingerprint(*parts: object) -> str:
    """Of anything that JSON can hold, and of bytes."""
    digest = blake2b(digest_size=_BYTES)
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(data).to_bytes(8, "big") + data)
    return digest.hexdigest()


def docs_fingerprint(docs: Iterable[Doc]) -> str:
    """Of the words and their entities, so the same text in another format has the same."""
    attributes: list[int | str] = ["ORTH", "SPACY", "ENT_IOB", "ENT_TYPE", "ENT_ID"]
    arrays = (doc.to_array(attributes) for doc in docs)
    return fingerprint(
        [fingerprint((x if x[:, -1].any() else x[:, :-1]).tobytes()) for x in arrays]
    )


def files_fingerprint(name: str, pattern: str = "**/*") -> str:
    """Of the sizes and times of a file or of a folder's files, or else of the name itself."""
    path = Path(name)
    if not path.exists():
        return name
    files = [file for file in path.glob(pattern) if file.is_file()] if path.is_dir() else [path]
    stats = {file.relative_to(path).as_posix(): file.stat() for file in files}
    return fingerprint({name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()})


def is_path(value: object) -> bool:
    """Whether a config's value names a place on this machine, and not one on the hub."""
    if not isinstance(value, str) or not value or "${" in value:
        return False
    is_hub_like = value.count("/") <= 1 and value[0] not in "/.~" and "\\" not in value
    return not is_hub_like or os.path.exists(value)


def public_name(name: Any) -> Any:
    """A hub name as it is. Of a folder, its last part, and a digest to tell it from namesakes."""
    if not is_path(name):
        return name
    return f"{Path(name).resolve().name}-{fingerprint(files_fingerprint(name))[:8]}"


def contents_fingerprint(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(file_digest(file, blake2b).digest())
    return fingerprint(*digests)


class Distinct:
    """Whether a doc is the first with its words in its group. Only digests are kept in memory."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def __call__(self, doc: Doc, group: str = "") -> bool:
        before = len(self._seen)
        words = doc.to_array("ORTH").tobytes() + group.encode()
        self._seen.add(blake2b(words, digest_size=_BYTES).digest())
        return len(doc) > 0 and len(self._seen) > before


def distinct(docs: Iterable[Doc]) -> Iterator[Doc]:
    return filter(Distinct(), docs)
