"""Named entities for a language without labelled text: DenKD (Ge et al. 2024) for spaCy.

The components register through entry points, so nothing has to be imported to use them.
"""

from .errors import DenkdError
from .pipeline.extensions import register_extensions

__all__ = ["DenkdError", "register_extensions"]
