from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Config, Model
from thinc.types import Floats2d, Floats3d

from ..errors import check_range
from .base import ASSIGNS, SCORE_WEIGHTS, TaggerPipe
from .objectives import Objective, read_objectives

DEFAULT_MODEL = """
[model]
@architectures = "spacy-denkd.Teacher.v1"

[model.tok2vec]
@architectures = "spacy-denkd.Encoder.v2"
"""


@Language.factory(
    "denkd_teacher",
    assigns=ASSIGNS,
    default_config={
        "model": Config().from_str(DEFAULT_MODEL)["model"],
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
) -> "Teacher":
    """The two weights and `frequent_share` are short for settings of the usual objectives."""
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
