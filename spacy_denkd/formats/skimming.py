"""A quick count from a plain file's bytes, so that one far too large is refused at once."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import DenkdError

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

    def skim(self, name: str, kind: str) -> None:
        """What passes here, such as a compressed file, is still counted as it is read."""
        path, count_in, count = Path(name), _COUNTS.get((kind, self.unit)), 0
        is_packed = re.search(r"\.(gz|bz2|xz|zip|tar|tgz|xlsx|parquet)$", name, re.IGNORECASE)
        if not count_in or is_packed or not path.is_file() or path.stat().st_size < 2 * self.most:
            return
        with path.open("rb") as file:
            for chunk in iter(partial(file.read, _CHUNK), b""):
                if (count := count + count_in(chunk)) > self.most:
                    raise self.fault(name)
