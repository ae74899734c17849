from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Config, Model

from ..errors import check_range
from ..models.sampling import check_can_sample, sample
from ..models.taggers import Tagger
from ..nn.losses import soft_labels
from ..text.tags import Floats
from .base import ASSIGNS, SCORE_WEIGHTS, TaggerPipe
from .decoding import Prediction, set_entities
from .extensions import clear_values, register_extensions, set_values
from .objectives import Objective, read_objectives

DEFAULT_MODEL = """
[model]
@architectures = "spacy-denkd.Student.v1"

[model.tok2vec]
@architectures = "spacy-denkd.Encoder.v2"
"""


@Language.factory(
    "denkd_ner",
    assigns=ASSIGNS,
    default_config={
        "model": Config().from_str(DEFAULT_MODEL)["model"],
        "objectives": None,
        "decoding": "viterbi",
        "min_confidence": 0.0,
        "overwrite": False,
        "mc_samples": 0,
        "mc_seed": 0,
        "extension_prefix": "",
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
    default_score_weights=SCORE_WEIGHTS,
)
def make_student(
    nlp: Language,
    name: str,
    model: Model,
    objectives: dict[str, dict[str, Any]] | None,
    decoding: str,
    min_confidence: float,
    overwrite: bool,
    mc_samples: int,
    mc_seed: int,
    extension_prefix: str,
    scorer: Callable | None,
) -> "Student":
    usual = {
        "tagging": Objective.registered("spacy-denkd.tagging.v1"),
        "distillation": Objective.registered("spacy-denkd.distillation.v1"),
    }
    return Student(
        nlp.vocab,
        model,
        name,
        objectives=usual if objectives is None else read_objectives(objectives),
        decoding=decoding,
        min_confidence=min_confidence,
        overwrite=overwrite,
        mc_samples=mc_samples,
        mc_seed=mc_seed,
        extension_prefix=extension_prefix,
        scorer=scorer,
    )


class Student(TaggerPipe):
    """An entity recogniser that says how unsure it is, trained on soft labels or gold."""

    description = "denkd_ner component"

    def __init__(
        self,
        vocab: Vocab,
        model: Tagger,
        name: str,
        *,
        min_confidence: float,
        mc_samples: int,
        mc_seed: int,
        extension_prefix: str,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        check_range("min_confidence", min_confidence, 0, 1)
        check_range("mc_samples", mc_samples, 0, 1000)
        check_range("mc_seed", mc_seed, 0, 2**32 - 1)
        if mc_samples:
            check_can_sample(model)
        register_extensions(extension_prefix)
        self.min_confidence = min_confidence
        self.mc_samples = mc_samples
        self.mc_seed = mc_seed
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
        predictions = self.lattice(docs).decode(
            self.decoding, temperature=self.temperature, min_confidence=self.min_confidence
        )
        if not self.mc_samples:
            return predictions
        return [
            replace(prediction, mc_variance=self._mc_variance(doc))
            for doc, prediction in zip(docs, predictions, strict=True)
        ]

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        register_extensions(self.extension_prefix)  # an unpickled component skipped __init__
        for doc, prediction in zip(docs, predictions, strict=True):
            spans = set_entities(doc, prediction.entities, overwrite=self.overwrite)
            clear_values(doc, self.extension_prefix, confidences=self.overwrite)
            set_values(doc, spans, prediction, self.extension_prefix)

    def _mc_variance(self, doc: Doc) -> Floats:
        # Each doc is seeded alone, so its neighbours do not matter. Its copies fill the batch.
        copies = sample(self.model, [doc] * self.mc_samples, passes=1, seed=self.mc_seed)
        passes = copies.view(self.mc_samples, len(doc), copies.shape[-1]).transpose(0, 1)
        return (soft_labels(passes)[1] / self.mc_samples).numpy()
