from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from spacy.tokens import Doc

from ..errors import check_range
from ..models.sampling import check_can_sample, sample
from ..nn.losses import soft_labels
from ..text.tags import Floats
from .base import TaggerPipe
from .decoding import Prediction
from .recogniser import Recogniser


class Student(Recogniser, TaggerPipe):
    """It trains on soft labels or gold."""

    def __init__(self, *args: Any, mc_samples: int, mc_seed: int, **settings: Any) -> None:
        super().__init__(*args, **settings)
        check_range("mc_samples", mc_samples, 0, 1000)
        check_range("mc_seed", mc_seed, 0, 2**32 - 1)
        if mc_samples:
            check_can_sample(self.model)
        self.mc_samples = mc_samples
        self.mc_seed = mc_seed

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        predictions = super().predict(docs := list(docs))
        if not self.mc_samples:
            return predictions
        return [
            replace(prediction, mc_variance=self._mc_variance(doc))
            for doc, prediction in zip(docs, predictions, strict=True)
        ]

    def _mc_variance(self, doc: Doc) -> Floats:
        # Each doc is seeded alone, so its neighbours do not matter. Its copies fill the batch.
        copies = sample(self.model, [doc] * self.mc_samples, passes=1, seed=self.mc_seed)
        passes = copies.view(self.mc_samples, len(doc), copies.shape[-1]).transpose(0, 1)
        return (soft_labels(passes)[1] / self.mc_samples).numpy()
