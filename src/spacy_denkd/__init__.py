"""Named entities for a language without labelled text: DenKD (Ge et al. 2024) for spaCy.

The components register through entry points, so nothing has to be imported to use them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DenkdError

if TYPE_CHECKING:
    from .pipeline.extensions import register_extensions
    from .runs.train import TrainResult, train

__all__ = ["DenkdError", "TrainResult", "register_extensions", "train"]


def __getattr__(name: str) -> Any:
    # `denkd --help` needs none of these, and few of spaCy's pipelines will train.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".pipeline.extensions" if name == "register_extensions" else ".runs.train"
    return getattr(import_module(module, __name__), name)
