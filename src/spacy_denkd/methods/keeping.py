"""What a partly annotated text leaves open stays as the model had it.

The tagging loss does not mind how probability is shared among the tags that a word allows. With
only dates marked, a model may come to call every other word an organisation.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import torch
from spacy.util import registry
from torch import Tensor

from ..nn.losses import keeping_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import is_partial, labels_in
from ..support.batching import by_doc
from ..text.tags import Floats, tag_names
from ..text.tokens import words_of

if TYPE_CHECKING:
    from ..pipeline.base import TaggerPipe


@registry.misc("spacy-denkd.keeping.v1")
def create_keeping_v1() -> Loss:
    return Keeping()


class Keeping:
    def __init__(self) -> None:
        self.before: dict[tuple[str, ...], Floats] = {}  # tag scores, by a doc's words
        self.taught: list[str] = []  # the labels that some example has, which may change

    def initialize(self, component: "TaggerPipe", get_examples: Callable[[], Iterable]) -> None:
        self.taught = labels_in(get_examples())
        docs = [example.predicted for example in get_examples() if is_partial(example.reference)]
        scores = by_doc(component.tag_scores(docs), docs)
        self.before = {tuple(words_of(doc)): x for doc, x in zip(docs, scores, strict=True)}

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        scores = [self.before.get(tuple(words_of(x.predicted))) for x in batch.examples]
        has_scores = np.array([x is not None for x in scores])[batch.owners]
        kept = batch.allowed & [
            tag[2:] not in self.taught for tag in tag_names(batch.component.labels)
        ]
        if not (is_open := has_scores & (kept.sum(axis=1) > 1)).any():
            return None
        before = np.concatenate([x for x in scores if x is not None])
        logits = outputs["logits"][is_open]
        allowed = torch.as_tensor(kept[is_open], device=logits.device)
        return keeping_loss(logits, logits.new_tensor(before[is_open[has_scores]]), allowed)
