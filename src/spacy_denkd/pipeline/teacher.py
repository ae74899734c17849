from collections.abc import Callable

from thinc.api import Model
from thinc.types import Floats2d, Floats3d

from .base import TaggerPipe


class Teacher(TaggerPipe):
    """A tagger whose two heads also answer through a gradient reversal layer as they learn."""

    description = "denkd_teacher component"
    reversal = 1.0  # λ, which spacy-denkd.reversal_schedule.v1 sets at each step

    def _begin_heads(self, heads: Model, words: Floats2d) -> tuple[Floats3d, Callable]:
        heads.attrs["reversal"] = self.reversal
        try:
            return heads.begin_update(words)
        finally:
            heads.attrs["reversal"] = None
