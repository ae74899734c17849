import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import DenkdError

MAX_LINE_CHARACTERS = 10_000_000
_PEEKED_LINES = 500
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def fault(self, message: str) -> DenkdError:
        return DenkdError(f"{self.path}, line {self.number}: {message}")


def peek_lines(path: Path, encoding: str) -> tuple[list[Line], Iterator[Line]]:
    """The first lines of a file that are not blank, and a stream of all its lines."""
    lines = _read_lines(path, encoding)
    head = list(islice(lines, _PEEKED_LINES))
    return [line for line in head if line.text.strip()], chain(head, lines)


def _read_lines(path: Path, encoding: str) -> Iterator[Line]:
    problem = f"the text is not {encoding}. Give its encoding, such as --encoding latin-1."
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise DenkdError(f'"{encoding}" is not an encoding. Try utf-8 or latin-1.') from error
    line = Line(path, 1, "")
    # Bytes that do not decode are let through so that the error can name their line.
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        try:
            for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                line = Line(path, number, text.rstrip("\n").removeprefix("\ufeff"))
                if len(text) == MAX_LINE_CHARACTERS:
                    raise line.fault(f"a line must be under {len(text):,} characters. Split it.")
                if _UNDECODED.search(text):
                    raise line.fault(problem)
                yield line
        except UnicodeError as error:
            raise line.fault(problem) from error
