"""Named entities for a language without labelled text: DenKD (Ge et al. 2024) for spaCy.

The components register through entry points, so nothing has to be imported to use them.
"""

from typing import TYPE_CHECKING, Any

from .errors import DenkdError
from .pipeline.extensions import register_extensions

if TYPE_CHECKING:
    from .runs.train import TrainResult, train

__all__ = ["DenkdError", "TrainResult", "register_extensions", "train"]


def __getattr__(name: str) -> Any:
    # spaCy imports this package for every pipeline, and few of them will train.
    if name in ("TrainResult", "train"):
        from .runs import train as run

        return getattr(run, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
