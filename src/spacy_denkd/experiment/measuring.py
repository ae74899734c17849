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

from ..evaluation.spans import evaluate
from ..evaluation.uncertainty import auroc
from ..formats import read_records
from ..formats.docbin import read_docbin
from ..models.devices import arithmetic
from ..pipeline.base import TaggerPipe
from ..pipeline.tagging import find_component
from ..pipeline.teacher import Teacher
from ..stages.base import Stage
from ..stages.soft_labels import label_arrays
from ..support.files import write_json
from ..support.fingerprints import contents_fingerprint
from ..text.tags import tag_names

_INSPECTED_SENTENCES = 300
_PLOTTED_WORDS = 100  # of each label, in each language
WEIGHT_BINS = np.linspace(0, 1, 21)  # of exp(-variance)


@dataclass(eq=False)
class ScoringStage(Stage):
    """For each sentence: how many entities are right, found and in the gold."""

    suffix = ".json"

    source_teacher: Stage | None = None

    def run(self) -> None:
        nlp = spacy.load(self.needs["model"].output)
        # WikiANN's names may end in a stop or hold half of a pair of brackets.
        find_component(nlp, TaggerPipe).cfg["clean_edges"] = False
        records = list(read_records(self.needs["gold"].output, nlp))
        counts = evaluate(nlp, records, total=len(records), gold_tokens=True).by_text
        rows = [" ".join(map(str, x)) for x in counts]
        write_json(self.output, {"origin": self._origin(), "right, found, gold": rows})

    def _origin(self) -> dict[str, str | None]:
        """The same settings give other weights on another CPU, so a key does not tell this."""
        teacher = self.source_teacher
        weights = sorted(teacher.output.glob("*/*.safetensors")) if teacher else []
        return {
            "arithmetic": arithmetic(self.options.gpu_id),
            "teacher": contents_fingerprint(weights) if weights else None,
        }


class InspectionStage(Stage):
    """What the figures show of a teacher, before and after it adapts."""

    suffix = ".json"

    def settings(self) -> int:
        return self.options.samples

    def run(self) -> None:
        found: dict[str, Any] = {"vectors": {}}
        for moment, role in {"before": "source_teacher", "after": "teacher"}.items():
            if role in self.needs:
                nlp = spacy.load(self.needs[role].output)
                source, gold = (_first(self.needs[x].output, nlp) for x in ("source", "gold"))
                teacher = find_component(nlp, Teacher)
                found["vectors"][moment] = _projected(teacher, {"source": source, "target": gold})
        found["uncertainty"] = _uncertainty(teacher, gold, self.options.samples)
        write_json(self.output, found)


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
