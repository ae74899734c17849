"""A quick count from a plain file's bytes, so that one far too large is refused at once."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import DenkdError

RAW_LINES, IN_COLUMNS = "line(s) of raw text", "sentence(s) in columns"
_CHUNK = 2**24
# By what a reader counts, and what is limited: a pattern that occurs no oftener than that.
_SIGNS = {
    (RAW_LINES, "tokens"): rb"[^\s][ \n]",
    (IN_COLUMNS, "tokens"): rb"\n[^\s#,;\-]",
    (IN_COLUMNS, "sentences"): rb"\n\r?\n[^\s\-]",
    ("row(s)", "sentences"): rb'\}\r?\n\{"',
}


class Limit(NamedTuple):
    most: int
    unit: str
    remedy: str

    def fault(self, name: object) -> DenkdError:
        return DenkdError(f"{name}: over {self.most:,} {self.unit} are too many. {self.remedy}")

    def skim(self, name: str, kind: str) -> None:
        """What passes here, such as a compressed file, is still counted as it is read."""
        path, sign, count = Path(name), _SIGNS.get((kind, self.unit)), 0
        is_packed = re.search(r"\.(gz|bz2|xz|zip|tar|tgz|xlsx|parquet)$", name, re.IGNORECASE)
        if not sign or is_packed or not path.is_file() or path.stat().st_size < 2 * self.most:
            return
        with path.open("rb") as file:
            for chunk in iter(partial(file.read, _CHUNK), b""):
                if (count := count + re.subn(sign, b"", chunk)[1]) > self.most:
                    raise self.fault(name)
