"""From what a user typed to open files: a file, a folder, an archive or standard input."""

import re
import sys
import tarfile
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple
from zipfile import ZipFile

from smart_open.compression import compression_wrapper
from spacy.util import logger

from ..errors import DenkdError
from .lines import DAMAGED

STDIN = "-"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TEXT_SUFFIXES = (".txt", ".text", ".md", "")
COLUMN_SUFFIXES = (".conll", ".conllu", ".tsv", ".csv", ".iob", ".iob2", ".bio", ".bmes", ".ner")

_KNOWN_SUFFIXES = (*JSON_SUFFIXES, *TEXT_SUFFIXES, *COLUMN_SUFFIXES, ".spacy")
_COMPRESSED = (".gz", ".bz2", ".xz")
_TAR = re.compile(r".*\.(tar(\.gz|\.bz2|\.xz)?|tgz)", re.IGNORECASE)
_NOT_DATA = re.compile(r"\..*|__MACOSX|(README|LICEN[SC]E|COPYING)(\.\w+)?", re.IGNORECASE)
_SPLIT = re.compile(r"(?:^|[-_.])(train|dev|valid|validation|test|extra)$", re.IGNORECASE)
_SAME_SPLIT = {"dev": "validation", "valid": "validation"}


class File(NamedTuple):
    name: str  # for messages
    suffix: str  # in lower case, after any compression is taken off
    stream: IO[bytes]


def split_name(name: str) -> tuple[str, list[str]]:
    """`wikiann:es:test` as the place and its parts. A name that exists keeps its colons."""
    parts: list[str] = []
    while not Path(name).exists() and (match := re.fullmatch(r"(..+):([\w.-]+)", name)):
        name, parts = match[1], [match[2], *parts]
    return name, parts


def choose_split(name: str, known: Collection[str], named: str | None, default: str) -> str:
    """The split that the user named, else the only one, else the one that the command needs."""
    if named is None and len(known) == 1:
        return next(iter(known))
    wanted = named or default
    for split in known:
        if _SAME_SPLIT.get(split, split) == _SAME_SPLIT.get(wanted, wanted):
            return split
    raise DenkdError(
        f'{name} has no split "{wanted}". It has: {", ".join(sorted(known))}. '
        f"Name one, as in {name}:{min(known)}."
    )


def open_files(place: str, parts: Sequence[str], default_split: str) -> Iterator[File]:
    """Each file is open until the next is asked for."""
    path = Path(place)
    choose = partial(_choose_members, place, parts=parts, default=default_split)
    if place == STDIN:
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            yield File("standard input", "", stream)
    elif path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        for name in choose(names):
            yield from _opened(str(path / name), (path / name).open("rb"))
    elif path.is_file() and (_TAR.fullmatch(place) or path.suffix.lower() == ".zip"):
        try:
            yield from _open_members(path, choose)
        except (*DAMAGED, RuntimeError) as error:  # zipfile raises the last for a password
            cause = str(error).splitlines()[0]
            raise DenkdError(f"{path} cannot be unpacked ({cause}). Copy it again.") from error
    else:
        whole = ":".join([place, *parts])
        yield from _opened(whole, Path(whole).open("rb"))  # noqa: SIM115


def _open_members(path: Path, choose: Callable[[list[str]], list[str]]) -> Iterator[File]:
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:
            for name in choose([x.filename for x in archive.infolist() if not x.is_dir()]):
                yield from _opened(f"{path}/{name}", archive.open(name))
        return
    with tarfile.open(path) as tar:
        members = {member.name: member for member in tar if member.isfile()}
        chosen = set(choose(list(members)))
        # In the archive's own order: going back would decompress it again from its start.
        for name, member in members.items():
            if name in chosen and (stream := tar.extractfile(member)):
                yield from _opened(f"{path}/{name}", stream)


def _opened(name: str, stream: IO[bytes]) -> Iterator[File]:
    with stream:
        yield File(name, _unpacked(name).suffix, compression_wrapper(stream, "rb", filename=name))


def _unpacked(name: str) -> PurePath:
    path = PurePath(name.lower())
    return path.with_suffix("") if path.suffix in _COMPRESSED else path


def _choose_members(
    place: str, names: Sequence[str], *, parts: Sequence[str], default: str
) -> list[str]:
    """The data files, or only those of one split if all of them are named after splits."""
    names = sorted(x for x in names if not any(map(_NOT_DATA.fullmatch, PurePath(x).parts)))
    known = [name for name in names if _unpacked(name).suffix in _KNOWN_SUFFIXES]
    if others := sorted(set(names) - set(known)):
        logger.warning(
            f"{place}: left out {len(others):,} file(s) of no known format, such as {others[0]}."
        )
    splits: dict[str, list[str]] = {}
    for name in known:
        match = _SPLIT.search(_unpacked(name).stem)
        splits.setdefault(match[1] if match else "", []).append(name)
    if splits and "" not in splits:
        return splits[choose_split(place, splits, ":".join(parts) or None, default)]
    if parts:
        raise DenkdError(f'{place} is not divided into splits. Leave out ":{parts[-1]}".')
    return known
