"""What `denkd annotate` has done so far, so that the same command goes on from there."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from struct import Struct
from typing import IO

from ..formats.records import Record
from ..support.files import alone
from ..support.fingerprints import fingerprint

Batch = list[Record]
Work = Callable[[Iterable[Batch]], Iterator[bytes]]  # a result for each batch

_HEADER = Struct("<24sQ")  # a digest of the batch, and the size of its result


@contextmanager
def resuming(output: Path, settings: object, work: Work) -> Iterator[Work]:
    """`work`, without the first batches if a command with these settings has done them already."""
    path = output.with_name(f"{output.name}.unfinished")
    with alone(output), open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        try:
            yield lambda batches: _resumed(file, settings, batches, work)
        except BaseException:
            if file.seek(0, os.SEEK_END):
                print(f"\nThe work is kept in {path}, for the same command.", file=sys.stderr)
            else:
                path.unlink()
            raise
    path.unlink()


def _resumed(
    file: IO[bytes], settings: object, batches: Iterable[Batch], work: Work
) -> Iterator[bytes]:
    """A mended input is done again from its first change."""
    keys: deque[bytes] = deque()

    def keyed() -> Iterator[Batch]:
        for batch in batches:
            keys.append(fingerprint(settings, repr([(x.text, x.fields) for x in batch])).encode())
            yield batch

    for batch in (due := keyed()):
        start, header = file.tell(), file.read(_HEADER.size).ljust(_HEADER.size)
        key, size = _HEADER.unpack(header)
        if key != keys[0] or size > os.fstat(file.fileno()).st_size - file.tell():
            file.truncate(file.seek(start))
            for result in work(chain([batch], due)):
                file.write(_HEADER.pack(keys.popleft(), len(result)) + result)
                file.flush()
                yield result
            return
        keys.clear()
        yield file.read(size)
