import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress_bar(description: str, total: int | None, unit: str) -> tqdm:
    """A bar with the time left, on standard error. A log file gets an update twice a minute."""
    interval = 0.5 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        mininterval=interval,
        maxinterval=interval,
        smoothing=0.05,
    )


def counted(items: Iterable[T], description: str, unit: str) -> Iterator[T]:
    """The bar is made late, so that a fault at the start of an input is the only thing printed."""
    with ExitStack() as stack:
        for i, item in enumerate(items):
            if not i:
                bar = stack.enter_context(progress_bar(description, None, unit))
            yield item
            bar.update()
