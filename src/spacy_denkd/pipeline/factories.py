"""spaCy imports this module whenever it makes a pipeline, so torch is imported only on use."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.util import registry
from thinc.api import Model

from ..defaults import DEFAULT_ENCODER, KNOWN_BELOW
from ..errors import DenkdError, check_range
from ..models.onnx import EXPORTED, NO_DROPOUT
from .exported import Exported
from .recogniser import Recogniser
from .tagging import TagPipe

ASSIGNS = ["doc.ents", "token.ent_iob", "token.ent_type"]
SCORE_WEIGHTS = {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None}


def _model(kind: str) -> dict[str, Any]:
    encoder = {"@architectures": "spacy-denkd.Encoder.v2"}
    return {"@architectures": f"spacy-denkd.{kind}.v1", "tok2vec": encoder}


@Language.factory(
    "denkd_ner",
    assigns=ASSIGNS,
    default_config={
        "model": _model("Student"),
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
) -> Recogniser:
    settings: dict[str, Any] = {"decoding": decoding, "overwrite": overwrite, "scorer": scorer}
    settings |= {"min_confidence": min_confidence, "extension_prefix": extension_prefix}
    if model.name == EXPORTED:
        if mc_samples:
            raise DenkdError(NO_DROPOUT)
        return Exported(nlp.vocab, model, name, **settings)
    from .objectives import Objective, read_objectives
    from .student import Student

    usual = {x: Objective.registered(f"spacy-denkd.{x}.v1") for x in ("tagging", "distillation")}
    settings["objectives"] = usual if objectives is None else read_objectives(objectives)
    return Student(nlp.vocab, model, name, mc_samples=mc_samples, mc_seed=mc_seed, **settings)


@Language.factory(
    "denkd_teacher",
    assigns=ASSIGNS,
    default_config={
        "model": _model("Teacher"),
        "objectives": None,
        "decoding": "viterbi",
        "discrepancy_weight": None,
        "prior_weight": None,
        "frequent_share": None,
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
    default_score_weights=SCORE_WEIGHTS,
)
def make_teacher(
    nlp: Language,
    name: str,
    model: Model,
    objectives: dict[str, dict[str, Any]] | None,
    decoding: str,
    discrepancy_weight: float | None,
    prior_weight: float | None,
    frequent_share: float | None,
    scorer: Callable | None,
) -> TagPipe:
    """The two weights and `frequent_share` are short for settings of the usual objectives."""
    from .objectives import Objective, read_objectives
    from .teacher import Teacher

    usual = {
        "tagging": Objective.registered("spacy-denkd.tagging.v1"),
        "discrepancy": Objective.registered("spacy-denkd.discrepancy.v1", 0.3),
        "prior": Objective.registered("spacy-denkd.prior.v1", 0.5),
    }
    listed = usual if objectives is None else read_objectives(objectives)
    for key, weight in {"discrepancy": discrepancy_weight, "prior": prior_weight}.items():
        if weight is not None:
            check_range(f"{key}_weight", weight, 0)
            listed[key] = listed.get(key, usual[key])._replace(weight=weight)
    if frequent_share is not None and "prior" in listed:
        prior = registry.misc.get("spacy-denkd.prior.v1")(frequent_share)
        listed["prior"] = listed["prior"]._replace(loss=prior)
    return Teacher(nlp.vocab, model, name, objectives=listed, decoding=decoding, scorer=scorer)


@Language.factory(
    "denkd_masked_words",
    default_config={"encoder": DEFAULT_ENCODER, "layers": 3, "known_below": KNOWN_BELOW},
)
def make_masked_words(
    nlp: Language, name: str, encoder: str, layers: int, known_below: float
) -> TrainablePipe:
    from .masked_words import MaskedWords

    check_range("layers", layers, 0)
    check_range("known_below", known_below, 0)
    return MaskedWords(nlp, name, encoder, layers, known_below)
