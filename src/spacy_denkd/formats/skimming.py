"""A quick count from an input's bytes, so that one far too large is refused at once."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import DenkdError
from .locations import open_files, split_name
from .reading import Tally

RAW_LINES, IN_COLUMNS = "line(s) of raw text", "sentence(s) in columns"
_CHUNK = 2**20


def _matches(pattern: bytes) -> Callable[[bytes], int]:
    return lambda chunk: len(re.findall(pattern, chunk))


# By what a reader counts and what is limited: a count that is no higher than the true one.
_COUNTS: dict[tuple[str, str], Callable[[bytes], int]] = {
    (RAW_LINES, "tokens"): lambda chunk: len(chunk.split()) - 1,
    (IN_COLUMNS, "tokens"): _matches(rb"\n[^\s#,;\-]"),
    (IN_COLUMNS, "sentences"): _matches(rb"\n\r?\n[^\s\-]"),
    ("row(s)", "sentences"): _matches(rb'\}\r?\n\{"'),
}


class Limit(NamedTuple):
    most: int
    unit: str
    remedy: str

    def fault(self, name: object) -> DenkdError:
        return DenkdError(f"{name}: over {self.most:,} {self.unit} are too many. {self.remedy}")

    def skim(self, name: str, split: str, kind: str) -> None:
        """What passes here, such as standard input, is still counted as it is read."""
        (place, parts), count_in = split_name(name), _COUNTS.get((kind, self.unit))
        if not count_in or not (Path(place).is_file() or Path(place).is_dir()):
            return
        counts: Counter[str] = Counter()
        with suppress(Exception):  # the reader names a damaged file's fault, with its line
            for file in open_files(place, parts, split, Tally(), any_suffix=False):
                for chunk in iter(partial(file.stream.read, _CHUNK), b""):
                    counts[file.suffix] += count_in(chunk)
                    if next(iter(counts.values())) > self.most:  # of the kind that was read first
                        break
        if counts and next(iter(counts.values())) > self.most:
            raise self.fault(name)
