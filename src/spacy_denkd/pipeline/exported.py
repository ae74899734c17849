from collections.abc import Sequence
from typing import Any, NoReturn, cast

import numpy as np
from spacy.tokens import Doc

from ..models.onnx import OnnxShim, refuse_training
from ..text.settling import settle, touching
from ..text.tags import Floats
from .recogniser import Recogniser


class Exported(Recogniser):
    """A student whose encoder and head are one ONNX graph. It needs no torch."""

    @property
    def stored_tags(self) -> int | None:
        return cast(OnnxShim, self.model.shims[0]).width

    def tag_scores(self, docs: Sequence[Doc]) -> Floats:
        logits = cast(OnnxShim, self.model.shims[0]).run(docs)
        if self.cfg["clean_edges"]:
            logits = settle(np, logits[:, None], logits, touching(docs))[:, 0]
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def initialize(self, *_: Any, **__: Any) -> NoReturn:
        refuse_training()

    def update(self, *_: Any, **__: Any) -> NoReturn:
        refuse_training()
