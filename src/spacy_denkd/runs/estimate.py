"""How long the stages will take, from a few timed batches of the user's own text."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config

from ..formats.docbin import without_annotation
from ..models.sampling import sample
from ..pipeline.base import TaggerPipe, find_component
from ..stages.base import Stage, Stored
from ..stages.calibration import SCORED_SENTENCES, CalibrationStage
from ..stages.labelling import LabellingStage
from ..stages.training import FirstHeadStage, TrainingStage

_PROBE_DOCS = 16
_USUAL_BATCH = 32
_DEV_SENTENCES = 300  # that a training stage scores, at its start and at its end


class _Pace:
    """The seconds that an untrained model takes for an average doc of a corpus."""

    def __init__(self, stage: TrainingStage, gold: Sequence[Doc]) -> None:
        start = time.perf_counter()
        nlp = load_model_from_config(stage.whole_config, auto_fill=True)
        self.pipe = find_component(nlp, TaggerPipe)
        examples = [Example(without_annotation(doc), doc) for doc in gold if doc.ents]
        self.pipe.initialize(lambda: examples)
        self._learn(list(gold[:1]))  # the first call sets up torch's threads
        self.loading = min(10.0, time.perf_counter() - start)  # it may have included a download
        self.work: dict[str, Callable[[list[Doc]], object]] = {
            "learn": self._learn,
            "predict": self.pipe.tag_scores,
            "sample": partial(sample, self.pipe.model, passes=1, seed=0),
        }
        self.known: dict[tuple[str, int], float] = {}

    def __call__(self, work: str, docs: Sequence[Doc]) -> float:
        if (work, id(docs)) not in self.known:
            probe = list(docs[:: max(1, len(docs) // _PROBE_DOCS)][:_PROBE_DOCS])
            start = time.perf_counter()
            self.work[work](probe)
            each_word = (time.perf_counter() - start) / sum(map(len, probe))
            self.known[work, id(docs)] = each_word * sum(map(len, docs)) / len(docs)
        return self.known[work, id(docs)]

    def _learn(self, docs: list[Doc]) -> None:
        logits, backprop = self.pipe.model.begin_update(docs)
        backprop(logits)


def estimate_seconds(
    stages: Sequence[Stage], corpora: Mapping[Path, Sequence[Doc]], gold: Sequence[Doc]
) -> dict[Stage, float]:
    """For each stage of a kind that it knows. This loads the encoders, and so checks them too."""
    paces: dict[str, _Pace] = {}

    def pace_of(stage: Stage | Stored) -> _Pace:
        if not isinstance(stage, TrainingStage):
            return pace_of(next(iter(getattr(stage, "needs", {}).values())))
        if all("window" not in block for block in stage.encoders) and stage.encoders:
            # Masked words cost about what tagging does.
            return pace_of(next(x for x in stages if stage in x.needs.values()))
        name = json.dumps(stage.encoders)
        paces[name] = paces.get(name) or _Pace(stage, gold)
        return paces[name]

    def docs_of(need: Stage | Stored) -> Sequence[Doc]:
        return docs_of(need.needs["text"]) if isinstance(need, Stage) else corpora[need.output]

    def seconds(stage: Stage) -> float:
        pace, needs = pace_of(stage), stage.needs
        if isinstance(stage, LabellingStage):
            docs, settings = docs_of(stage), stage.settings()
            each = settings["samples"] and settings["samples"] * pace("sample", docs)
            each += (settings["plain"] or not settings["samples"]) * pace("predict", docs)
            return (len(needs) - 1) * (pace.loading + len(docs) * each)
        if isinstance(stage, CalibrationStage):
            docs = docs_of(needs["gold"])
            return pace.loading + min(len(docs), SCORED_SENTENCES) * pace("predict", docs)
        total = 2 * pace.loading
        if isinstance(stage, TrainingStage) and not isinstance(stage, FirstHeadStage):
            training = stage.resolved["training"]
            for part in needs.keys() & {"train", "dev", "target", "labels"}:
                docs = docs_of(needs[part])
                if part == "dev":
                    total += 2 * min(len(docs), _DEV_SENTENCES) * pace("predict", docs)
                    continue
                setting = "target_size" if part in ("target", "labels") else "source_size"
                size = training["batcher"].get(setting, training["batcher"].get("size"))
                size = min(len(docs), size if isinstance(size, int) else _USUAL_BATCH)
                # The prior runs the model once more on raw text.
                each = pace("learn", docs) + (pace("predict", docs) if part == "target" else 0)
                total += training["max_steps"] * size * each
        return total

    found: dict[Stage, float] = {}
    for stage in stages:
        if isinstance(stage, TrainingStage | LabellingStage | CalibrationStage):
            # What it reads may be of a kind from elsewhere, whose cost is unknown.
            with suppress(KeyError, StopIteration):
                found[stage] = seconds(stage)
    return found
