"""Predictions set against gold docs that have the same tokens."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..formats.docbin import without_annotation
from ..pipeline.decoding import Lattice, Prediction
from ..pipeline.tagging import TagPipe, find_component
from ..pipeline.targets import word_mask
from ..support.batching import by_doc
from ..support.progress import progress_bar
from ..text.tags import Bools, Floats


@dataclass(frozen=True)
class Outcomes:
    uncertainty: Floats  # for each annotated word
    wrong: Bools
    confidence: Floats  # for each predicted entity
    right: Bools


@dataclass(frozen=True)
class Scored:
    """Gold docs with a component's tag scores, to decode in many ways from one pass."""

    gold: Sequence[Doc]
    labels: Sequence[str]
    scores: Sequence[Floats]  # for each doc, (tokens, tags)
    ignored: Collection[str] = ()  # labels whose entities are neither right nor wrong

    @classmethod
    def by(
        cls, nlp: Language, gold: Sequence[Doc], description: str, kind: type = TagPipe
    ) -> "Scored":
        """Run the last component of this kind in `nlp` on the gold docs' words."""
        component: TagPipe = find_component(nlp, kind)
        # Only the components that a listener gets its vectors from have to run first.
        others = [
            name
            for name, other in nlp.pipeline
            if component.name not in getattr(other, "listening_components", ())
        ]
        scores: list[Floats] = []
        with progress_bar(description, len(gold), "docs") as bar:
            for batch in minibatch(gold, size=256):
                docs = nlp.pipe((without_annotation(d, nlp.vocab) for d in batch), disable=others)
                scores += by_doc(component.tag_scores(list(docs)), batch)
                bar.update(len(batch))
        return cls(gold, component.labels, scores)

    def lattice(self) -> Lattice:
        # With `overwrite`, the gold entities constrain nothing.
        return Lattice(self.gold, np.concatenate(self.scores), self.labels, overwrite=True)

    def outcomes(self, decoding: str, temperature: float = 1.0) -> Outcomes:
        return judge(
            self.gold, self.lattice().decode(decoding, temperature=temperature), self.ignored
        )


def judge(
    gold: Sequence[Doc], predictions: Sequence[Prediction], ignored: Collection[str] = ()
) -> Outcomes:
    """Words without a gold tag, and entities that hold one, are neither right nor wrong."""
    uncertainty, wrong, confidence, right = [], [], [], []
    for doc, prediction in zip(gold, predictions, strict=True):
        known = np.array([token.ent_iob != 0 for token in doc], dtype=bool)
        truth = {(entity.start, entity.end, entity.label_) for entity in doc.ents}
        for found in prediction.entities:
            if found.label not in ignored and known[found.start : found.end].all():
                confidence.append(found.confidence)
                right.append((found.start, found.end, found.label) in truth)
        expected = [f"{t.ent_iob_}-{t.ent_type_}" if t.ent_type else "O" for t in doc]
        differs = np.array(expected) != np.array(prediction.tags)
        is_judged = [tag[2:] not in ignored for tag in prediction.tags]
        counted = known & word_mask([doc]) & np.array(is_judged, dtype=bool)
        uncertainty.append(prediction.uncertainty[counted])
        wrong.append(differs[counted])
    return Outcomes(
        np.concatenate(uncertainty),
        np.concatenate(wrong),
        np.array(confidence, dtype=float),
        np.array(right, dtype=bool),
    )
