from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from spacy.language import Language
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Config, Model
from thinc.types import Floats3d
from torch import Tensor

from ..errors import check_range
from ..models.taggers import Tagger, check_own_tok2vec, heads_of, resize
from ..nn.losses import discrepancy_loss, tagging_loss
from .base import ASSIGNS, SCORE_WEIGHTS, TaggerPipe, tag_scores
from .prior import find_markers, frequent_words, prior_targets
from .targets import is_raw, word_mask

DEFAULT_MODEL = """
[model]
@architectures = "spacy-denkd.Teacher.v1"

[model.tok2vec]
@architectures = "spacy-denkd.Encoder.v1"
"""


@Language.factory(
    "denkd_teacher",
    assigns=ASSIGNS,
    default_config={
        "model": Config().from_str(DEFAULT_MODEL)["model"],
        "decoding": "viterbi",
        "discrepancy_weight": 0.3,
        "prior_weight": 0.5,
        "frequent_share": 0.1,
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
    default_score_weights=SCORE_WEIGHTS,
)
def make_teacher(
    nlp: Language,
    name: str,
    model: Model,
    decoding: str,
    discrepancy_weight: float,
    prior_weight: float,
    frequent_share: float,
    scorer: Callable | None,
) -> "Teacher":
    return Teacher(
        nlp.vocab,
        model,
        name,
        decoding=decoding,
        discrepancy_weight=discrepancy_weight,
        prior_weight=prior_weight,
        frequent_share=frequent_share,
        scorer=scorer,
    )


class Teacher(TaggerPipe):
    """Learns from annotated examples, and adapts to those that have no annotation at all."""

    description = "denkd_teacher component"

    def __init__(
        self,
        vocab: Vocab,
        model: Tagger,
        name: str,
        *,
        decoding: str,
        discrepancy_weight: float,
        prior_weight: float,
        frequent_share: float,
        scorer: Callable | None,
    ) -> None:
        super().__init__(vocab, model, name, decoding=decoding, scorer=scorer)
        check_range("discrepancy_weight", discrepancy_weight, 0)
        check_range("prior_weight", prior_weight, 0)
        check_range("frequent_share", frequent_share, 0, 1)
        self.discrepancy_weight = discrepancy_weight
        self.prior_weight = prior_weight
        self.frequent_share = frequent_share
        self.reversal = 1.0  # λ, which spacy-denkd.reversal_schedule.v1 sets at each step
        self.cfg.update(frequent_words=[], markers=[])
        self._anchor: Tagger | None = None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | Path | None = None,
    ) -> None:
        super().initialize(get_examples, nlp=nlp, labels=labels, start_from=start_from)
        target = [example.predicted for example in get_examples() if is_raw(example)]
        self.cfg["frequent_words"] = sorted(frequent_words(target, self.frequent_share))
        self.cfg["markers"] = sorted(map(list, find_markers(target, self.frequent_share)))
        self._anchor = None

    def _unadapted(self) -> Tagger:
        """The model as it was before it met raw text. Targets that moved with it would drift."""
        if self._anchor is None:
            check_own_tok2vec(self.model, "The prior", "prior_weight = 0")
            self._anchor = deepcopy(self.model)
        resize(self._anchor, heads_of(self.model).tags)
        return self._anchor

    def _begin_update(self, examples: list[Example]) -> tuple[Floats3d, Callable]:
        heads = self.model.get_ref("heads")
        heads.attrs["reversal"] = self.reversal
        try:
            return super()._begin_update(examples)
        finally:
            heads.attrs["reversal"] = None

    def _losses(self, examples: list[Example], logits: Tensor) -> Iterator[Tensor]:
        """Ge et al. 2024, Eq. 7, and the prior."""
        plain, through_reversal = logits[:, :2], logits[:, 2:]
        yield from super()._losses(examples, plain)
        docs = [example.predicted for example in examples]
        sizes = [len(doc) for doc in docs]
        target = np.repeat([is_raw(example) for example in examples], sizes) & word_mask(docs)
        if not target.any():
            return
        rows = torch.as_tensor(target, device=logits.device)
        if self.discrepancy_weight:
            # The heads descend on the negative distance, so they push apart. The encoder
            # receives that gradient reversed, so it draws them together.
            first, second = through_reversal[rows].softmax(dim=-1).unbind(dim=1)
            yield -self.discrepancy_weight * discrepancy_loss(first, second)
        if self.prior_weight:
            raw = [example.predicted for example in examples if is_raw(example)]
            frequent = set(self.cfg["frequent_words"])
            markers = set(map(tuple, self.cfg["markers"]))
            unadapted = partial(tag_scores, self._unadapted())
            targets = prior_targets(raw, unadapted, frequent, markers)
            yield self.prior_weight * tagging_loss(plain[rows], plain.new_tensor(targets))
