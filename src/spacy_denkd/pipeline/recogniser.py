from collections.abc import Iterable, Sequence
from typing import Any

from spacy.tokens import Doc

from ..errors import check_range
from .decoding import Prediction, set_entities
from .extensions import clear_values, register_extensions, set_values
from .tagging import TagPipe


class Recogniser(TagPipe):
    """A tagger that says how unsure it is: the student, or its export."""

    description = "denkd_ner component"

    def __init__(
        self, *args: Any, min_confidence: float, extension_prefix: str, **settings: Any
    ) -> None:
        super().__init__(*args, **settings)
        check_range("min_confidence", min_confidence, 0, 1)
        register_extensions(extension_prefix)
        self.min_confidence = min_confidence
        self.extension_prefix = extension_prefix
        self.temperature = 1.0

    @property
    def temperature(self) -> float:
        """What calibration divides the tag scores by. It never changes the best tags."""
        return self.cfg["temperature"]

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.cfg["temperature"] = value

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        docs = list(docs)
        if not docs:
            return []
        return self.lattice(docs).decode(
            self.decoding, temperature=self.temperature, min_confidence=self.min_confidence
        )

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        register_extensions(self.extension_prefix)  # an unpickled component skipped __init__
        for doc, prediction in zip(docs, predictions, strict=True):
            spans = set_entities(doc, prediction.entities, overwrite=self.overwrite)
            clear_values(doc, self.extension_prefix, confidences=self.overwrite)
            set_values(doc, spans, prediction, self.extension_prefix)
