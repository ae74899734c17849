import sys

from tqdm import tqdm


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
