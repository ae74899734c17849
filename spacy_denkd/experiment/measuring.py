"""The stages that read target labels. Each writes JSON, and none changes a model."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import to_numpy

from ..devices import use_device
from ..evaluation.outcomes import Scored, judge
from ..evaluation.uncertainty import auroc
from ..files import write_json
from ..formats.docbin import read_docbin
from ..pipeline.base import find_component
from ..pipeline.student import Student
from ..pipeline.teacher import Teacher
from ..tags import tag_names
from ..training.labelling import label_arrays

_INSPECTED_SENTENCES = 300
_PLOTTED_WORDS = 100  # of each label, in each language
WEIGHT_BINS = np.linspace(0, 1, 21)  # of exp(-variance)


@dataclass(frozen=True)
class ScoringStage:
    """For each sentence: how many entities are right, found and in the gold."""

    title: str
    output: Path
    model: Path
    gold: Path
    gpu_id: int

    @property
    def is_finished(self) -> bool:
        return self.output.is_file()

    def run(self) -> None:
        use_device(self.gpu_id)
        nlp = spacy.load(self.model)
        gold = list(read_docbin(self.gold, nlp.vocab))
        # WikiANN repeats a tenth of its sentences, not always with the same labels.
        distinct = {_words(doc): doc for doc in gold}
        lattice = Scored.by(nlp, list(distinct.values()), "Scoring").lattice()
        predictions = lattice.decode(find_component(nlp, Student).decoding)
        found = dict(zip(distinct, predictions, strict=True))
        each = [judge([doc], [found[_words(doc)]]) for doc in gold]
        counts = [f"{x.right.sum()} {len(x.right)} {x.gold_entities}" for x in each]
        write_json(self.output, {"right, found, gold": counts})


@dataclass(frozen=True)
class InspectionStage:
    """What the figures show of a teacher, before and after it adapts."""

    title: str
    output: Path
    before: Path
    after: Path
    source: Path
    gold: Path
    samples: int
    gpu_id: int

    @property
    def is_finished(self) -> bool:
        return self.output.is_file()

    def run(self) -> None:
        use_device(self.gpu_id)
        found: dict[str, Any] = {"vectors": {}}
        for moment, path in {"before": self.before, "after": self.after}.items():
            nlp = spacy.load(path)
            docs = {"source": _first(self.source, nlp), "target": _first(self.gold, nlp)}
            teacher = find_component(nlp, Teacher)
            found["vectors"][moment] = _projected(teacher, docs)
        found["uncertainty"] = _uncertainty(teacher, docs["target"], self.samples)
        write_json(self.output, found)


def _words(doc: Doc) -> tuple[str, ...]:
    return tuple(token.text_with_ws for token in doc)


def _first(path: Path, nlp: Language) -> list[Doc]:
    return list(islice(read_docbin(path, nlp.vocab), _INSPECTED_SENTENCES))


def _projected(teacher: Teacher, docs: dict[str, list[Doc]]) -> dict[str, dict[str, list]]:
    """Word vectors on their first two principal components, by side and label."""
    groups = {}
    for side, part in docs.items():
        vectors = np.concatenate(
            [to_numpy(x) for x in teacher.model.get_ref("tok2vec").predict(part)]
        )
        labels = np.array([token.ent_type_ or "O" for doc in part for token in doc])
        for label in np.unique(labels).tolist():
            rows = np.random.default_rng(0).permutation(np.flatnonzero(labels == label))
            groups[side, label] = vectors[rows[:_PLOTTED_WORDS]]
    every = np.concatenate(list(groups.values()))
    mean = every.mean(axis=0)
    axes = np.linalg.svd(every - mean, full_matrices=False)[2][:2].T
    points: dict[str, dict[str, list]] = {side: {} for side in docs}
    for (side, label), vectors in groups.items():
        points[side][label] = ((vectors - mean) @ axes).astype(float).round(2).tolist()
    return points


def _uncertainty(teacher: Teacher, docs: list[Doc], samples: int) -> dict[str, Any]:
    arrays = label_arrays(teacher, docs, samples=samples, seed=0, plain=True)
    guessed = np.array(tag_names(teacher.labels))[arrays["probabilities"].argmax(axis=1)]
    gold = [f"{t.ent_iob_}-{t.ent_type_}" if t.ent_type else "O" for doc in docs for t in doc]
    wrong, weights = guessed != np.array(gold), np.exp(-arrays["variance"])
    doubts = {name: arrays[name] for name in ("variance", "discrepancy")}
    doubts["softmax"] = 1 - arrays["one_pass"].max(axis=1)
    return {
        "auroc": {name: auroc(values, wrong) for name, values in doubts.items()},
        "weights": {
            name: np.histogram(weights[rows], WEIGHT_BINS)[0].tolist()
            for name, rows in {"right": ~wrong, "wrong": wrong}.items()
        },
    }
