import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain
from typing import IO, NamedTuple

from ..errors import DenkdError

MAX_LINE_CHARACTERS = 10_000_000
_PEEKED_LINES = 500
_PEEKED_CHARACTERS = 200_000
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Line(NamedTuple):
    file: str
    number: int
    text: str = ""
    unit: str = "line"
    end: str = "\n"  # as written: inside a quoted cell, it is part of the text

    def fault(self, message: str) -> DenkdError:
        return DenkdError(f"{self.file}, {self.unit} {self.number}: {message}")


def peek(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """The first lines that are not blank, and a stream of all the lines."""
    head: list[Line] = []
    filled: list[Line] = []
    size = 0
    for line in lines:
        if line.text.strip():
            filled.append(line)
        if filled:
            head.append(line)
        if len(head) == _PEEKED_LINES or (size := size + len(line.text)) > _PEEKED_CHARACTERS:
            break
    return filled, chain(head, lines)


def read_lines(
    name: str, stream: IO[bytes], encoding: str, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[Line]:
    # Bytes that do not decode are let through so that the error can name their line.
    file = TextIOWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")
    line = Line(name, 1)
    try:
        for number, text in enumerate(iter(lambda: file.readline(limit), ""), 1):
            bare = text.rstrip("\r\n")
            line = Line(name, number, bare.removeprefix("\ufeff"), end=text[len(bare) :])
            if len(text) == limit:
                raise line.fault(f"a line must be under {limit:,} characters. Split it.")
            if _UNDECODED.search(text):
                raise _not_in(encoding, line)
            yield line
    except UnicodeError as error:
        raise _not_in(encoding, line) from error
    except (DenkdError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise line.fault(f"the file is damaged or cut short ({error}). Copy it again.") from error


def _not_in(encoding: str, line: Line) -> DenkdError:
    return line.fault(
        f"the text is not {encoding}. Give its encoding, such as --encoding cp1252 or latin-1 for "
        'Western Windows, or utf-16 for what Windows calls "Unicode". Among several inputs, '
        "write --encoding FILE=utf-16."
    )
