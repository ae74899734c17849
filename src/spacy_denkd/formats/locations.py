"""From what a user typed to open files: a file, a folder, an archive or standard input."""

import lzma
import re
import sys
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from smart_open.compression import compression_wrapper

from ..errors import DenkdError
from .reading import Tally
from .splits import choose_files, split_of

STDIN = "-"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TEXT_SUFFIXES = (".txt", ".text", ".md", "")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
COLUMN_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".ner")

_KNOWN = (*JSON_SUFFIXES, *TEXT_SUFFIXES, *TABLE_SUFFIXES, *COLUMN_SUFFIXES, ".spacy")
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, BadZipFile)
_TAR = re.compile(r".*\.(tar(\.gz|\.bz2|\.xz)?|tgz)", re.IGNORECASE)
_NOT_DATA = re.compile(r"\..*|~\$.*|__MACOSX|(README|LICEN[SC]E|COPYING)(\.\w+)?", re.IGNORECASE)

Opener = Callable[[str], Any]


class File(NamedTuple):
    name: str  # for messages
    suffix: str  # in lower case, after any compression is taken off
    stream: IO[bytes]
    member: str = ""  # its name within a folder or an archive
    standoff: "File | None" = None  # the .ann file that brat keeps beside a text


def split_name(name: str) -> tuple[str, list[str]]:
    """`wikiann:es:test` as the place and its parts. A name that exists keeps its colons."""
    parts: list[str] = []
    while not Path(name).exists() and (match := re.fullmatch(r"(..+):([\w.-]+)", name)):
        name, parts = match[1], [match[2], *parts]
    return name, parts


def open_files(
    place: str, parts: Sequence[str], split: str, tally: Tally, *, any_suffix: bool
) -> Iterator[File]:
    """Each file is open until the next is asked for."""
    path = Path(place)

    def members(names: Sequence[str], opener: Opener, *, in_order: bool = False) -> Iterator[File]:
        every = set(names)
        data = _data_files(sorted(every), tally, any_suffix)
        labelled = (name for name in data if _suffix(name) in (*COLUMN_SUFFIXES, ".spacy"))
        chosen = set(
            choose_files(place, data, set(labelled), ":".join(parts) or None, split, tally)
        )
        for name in names if in_order else sorted(chosen):
            if name in chosen:
                yield from _opened(f"{path}/", name, opener, every.__contains__)

    if place == STDIN:
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            yield File("standard input", "", stream)
    elif path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        yield from members(names, lambda name: (path / name).open("rb"))
    elif path.is_file() and (_TAR.fullmatch(place) or path.suffix.lower() == ".zip"):
        try:
            if path.suffix.lower() == ".zip":
                with ZipFile(path) as archive:
                    names = [x.filename for x in archive.infolist() if not x.is_dir()]
                    yield from members(names, archive.open)
            else:
                with tarfile.open(path) as tar:
                    found = {member.name: member for member in tar if member.isfile()}
                    # In its own order: going back would decompress it again from its start.
                    yield from members([*found], lambda x: tar.extractfile(found[x]), in_order=True)
        except (*_DAMAGED, RuntimeError) as error:  # zipfile raises the last for a password
            cause = str(error).splitlines()[0]
            raise DenkdError(f"{path} cannot be unpacked ({cause}). Copy it again.") from error
    else:
        name = ":".join([place, *parts])
        name = name.removesuffix(".ann") + ".txt" if name.endswith(".ann") else name
        yield from _opened("", name, partial(open, mode="rb"), lambda x: Path(x).is_file())


def _opened(root: str, name: str, opener: Opener, exists: Callable[[str], bool]) -> Iterator[File]:
    with ExitStack() as stack:
        try:
            stream = compression_wrapper(stack.enter_context(opener(name)), "rb", filename=name)
        except ImportError as error:
            raise DenkdError(
                f"{root}{name}: this compression cannot be read. Unpack it."
            ) from error
        standoff, other = None, name.removesuffix(".txt") + ".ann"
        if name.endswith(".txt") and exists(other):
            standoff = File(root + other, ".ann", stack.enter_context(opener(other)))
        yield File(root + name, _suffix(name), stream, name if root else "", standoff)


def _suffix(name: str) -> str:
    """That of esp.train is a split, which says nothing of the format."""
    path = PurePath(name.lower())
    suffix = (path.with_suffix("") if path.suffix in COMPRESSED else path).suffix
    return "" if split_of(suffix) else suffix


def _data_files(names: Collection[str], tally: Tally, any_suffix: bool) -> list[str]:
    every = set(names)
    data = []
    for name in names:
        is_standoff = name.endswith(".ann") and name.removesuffix(".ann") + ".txt" in every
        if is_standoff or any(map(_NOT_DATA.fullmatch, PurePath(name).parts)):
            continue
        if any_suffix or _suffix(name) in _KNOWN:
            data.append(name)
        else:
            tally.remark("Left out {} file(s) of no known format", name)
    return data
