"""What `denkd annotate` has done so far, so that the same command goes on from there."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import srsly

from ..formats.records import Record
from ..support.files import alone
from ..support.fingerprints import fingerprint

Results = Iterator[tuple[Record, Any]]  # each with what msgpack can hold
Work = Callable[[Iterable[Record]], Results]

_SIZE_BYTES = 8


@contextmanager
def resuming(output: Path, settings: object, work: Work) -> Iterator[Work]:
    """`work`, without the first texts if a command with these settings has done them already."""
    path = output.with_name(f"{output.name}.unfinished")
    with alone(output), open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        try:
            yield lambda records: _resumed(file, fingerprint(settings), iter(records), work)
        except BaseException:
            if file.seek(0, os.SEEK_END):
                print(f"\nThe work is kept in {path}, for the same command.", file=sys.stderr)
            else:
                path.unlink()
            raise
    path.unlink()


def _resumed(file: IO[bytes], settings: str, records: Iterator[Record], work: Work) -> Results:
    """An entry has a digest of its text, so a mended input is done again from its first change."""
    for count, record in enumerate(records):
        start = file.tell()
        size = int.from_bytes(file.read(_SIZE_BYTES))
        is_whole = 0 < size <= os.fstat(file.fileno()).st_size - file.tell()
        key, result = srsly.msgpack_loads(file.read(size)) if is_whole else (None, None)
        if key != fingerprint(settings, record.text):
            if count:
                print(f"\nThe first {count:,} texts were done before.", file=sys.stderr)
            file.truncate(file.seek(start))
            break
        yield record, result
    else:
        return
    for done, result in work(chain([record], records)):
        entry = srsly.msgpack_dumps([fingerprint(settings, done.text), result])
        file.write(len(entry).to_bytes(_SIZE_BYTES) + entry)
        yield done, result
