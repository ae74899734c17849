"""A process's peak memory, in the same way on every system."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

_INTERVAL = 0.01  # seconds


def megabytes(pid: int | None = None) -> int:
    return psutil.Process(pid).memory_info().rss // 2**20


class Peak:
    """The most that was seen, looking a hundred times a second."""

    def __init__(self, pid: int | None = None) -> None:
        self.pid, self.megabytes, self.done = pid, 0, Event()
        self.thread = Thread(target=self._watch, daemon=True)
        self.thread.start()

    def _watch(self) -> None:
        with suppress(psutil.Error):  # the process has ended
            while not self.done.is_set():
                self.megabytes = max(self.megabytes, megabytes(self.pid))
                self.done.wait(_INTERVAL)


@contextmanager
def peak_of(pid: int | None = None) -> Iterator[Peak]:
    peak = Peak(pid)
    try:
        yield peak
    finally:
        peak.done.set()
        peak.thread.join()
