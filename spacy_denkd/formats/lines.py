import lzma
import re
import tarfile
import zlib
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, islice
from typing import IO, NamedTuple
from zipfile import BadZipFile

from ..errors import DenkdError

MAX_LINE_CHARACTERS = 10_000_000
# What the standard library's decompressors raise on a damaged file.
DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, BadZipFile)
_PEEKED_LINES = 500
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Line(NamedTuple):
    file: str
    number: int
    text: str = ""
    unit: str = "line"

    def fault(self, message: str) -> DenkdError:
        return DenkdError(f"{self.file}, {self.unit} {self.number}: {message}")


def peek_lines(name: str, file: IO[bytes], encoding: str) -> tuple[list[Line], Iterator[Line]]:
    """The first lines of a file that are not blank, and a stream of all its lines."""
    lines = _read_lines(name, file, encoding)
    head = list(islice(lines, _PEEKED_LINES))
    return [line for line in head if line.text.strip()], chain(head, lines)


def _read_lines(name: str, stream: IO[bytes], encoding: str) -> Iterator[Line]:
    problem = f"the text is not {encoding}. Give its encoding, such as --encoding latin-1."
    try:
        # Bytes that do not decode are let through so that the error can name their line.
        file = TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")
    except LookupError as error:
        raise DenkdError(f'"{encoding}" is not an encoding. Try utf-8 or latin-1.') from error
    line = Line(name, 1)
    try:
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
            line = Line(name, number, text.rstrip("\n").removeprefix("\ufeff"))
            if len(text) == MAX_LINE_CHARACTERS:
                raise line.fault(f"a line must be under {len(text):,} characters. Split it.")
            if _UNDECODED.search(text):
                raise line.fault(problem)
            yield line
    except UnicodeError as error:
        raise line.fault(problem) from error
    except DAMAGED as error:
        raise line.fault(f"the file is damaged or cut short ({error}). Copy it again.") from error
