import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from tqdm import tqdm
from wasabi import Printer

T = TypeVar("T")
_LOG_SECONDS = 60

msg = Printer(pretty=bool(sys.stdout and sys.stdout.isatty()))  # a log gets no colour


class _Lines(tqdm):
    def display(self, *_: object, **__: object) -> bool:
        if self.n and time.time() - self.start_t >= _LOG_SECONDS and not self.disable:
            print(self, file=sys.stderr, flush=True)
        return False

    def clear(self, *_: object, **__: object) -> None:
        pass


def progress_bar(description: str, total: int | None, unit: str) -> tqdm:
    """A bar with the time left, on standard error. A log gets a plain line each minute."""
    settings = {"desc": description, "total": total, "unit": f" {unit}", "smoothing": 0.05}
    if sys.stderr.isatty():
        return tqdm(mininterval=0.5, maxinterval=0.5, **settings)
    line = "{desc}: {n} of {total}{unit}, {remaining} left" if total else "{desc}: {n}{unit}"
    return _Lines(mininterval=_LOG_SECONDS, miniters=1, bar_format=line, leave=False, **settings)


def counted(items: Iterable[T], description: str, unit: str) -> Iterator[T]:
    """The bar is made late, so that a fault at the start of an input is the only thing printed."""
    with ExitStack() as stack:
        for i, item in enumerate(items):
            if not i:
                bar = stack.enter_context(progress_bar(description, None, unit))
            yield item
            bar.update()
