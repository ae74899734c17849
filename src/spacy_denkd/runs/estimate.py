"""How long the stages will take, from a few timed batches of the user's own text."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config

from ..pipeline.base import TaggerPipe
from ..pipeline.tagging import find_component
from ..stages.base import Stage, Stored
from ..stages.calibration import SCORED_SENTENCES, CalibrationStage
from ..stages.labelling import LabellingStage
from ..stages.training import TrainingStage

_PROBE_DOCS = 12
_USUAL_BATCH = 32
_LOADING_SECONDS = 3


def estimate_seconds(stages: Sequence[Stage], corpora: Mapping[Path, Any]) -> dict[Stage, float]:
    """For each stage of a kind that it knows. This loads the encoders, and so checks them too."""
    pipes: dict[str, TaggerPipe] = {}
    paces: dict[tuple[str, int, bool], float] = {}

    def tagger_of(stage: Stage | Stored) -> TrainingStage:
        if not isinstance(stage, TrainingStage):
            return tagger_of(next(iter(getattr(stage, "needs", {}).values())))
        if stage.encoders and all("window" not in block for block in stage.encoders):
            # Masked words cost about what tagging does.
            return tagger_of(next(x for x in stages if stage in x.needs.values()))
        return stage

    def docs_of(need: Stage | Stored) -> Sequence[Doc]:
        return docs_of(need.needs["text"]) if isinstance(need, Stage) else corpora[need.output]

    def cost(
        stage: Stage,
        part: str,
        most: float,
        *,
        learns: bool = False,
        model: Stage | Stored | None = None,
    ) -> float:
        """The seconds for so many of an input's docs, on a model that is not trained."""
        tagger, docs = tagger_of(model or stage), docs_of(stage.needs[part])
        if (name := json.dumps(tagger.encoders)) not in pipes:
            nlp = load_model_from_config(tagger.whole_config, auto_fill=True)
            pipes[name] = find_component(nlp, TaggerPipe)
            pipes[name].initialize(
                lambda: [Example(x, x) for x in docs[:_PROBE_DOCS]], labels=["X"]
            )
        if (name, id(docs), learns) not in paces:
            probe = list(docs[:: max(1, len(docs) // _PROBE_DOCS)][:_PROBE_DOCS])
            for _ in range(2):  # the first call compiles kernels
                start = time.perf_counter()
                logits, backprop = pipes[name].model(probe, is_train=learns)
                if learns:
                    backprop(logits)
            each_word = (time.perf_counter() - start) / sum(map(len, probe))
            paces[name, id(docs), learns] = each_word * sum(map(len, docs)) / len(docs)
        return min(most, len(docs)) * paces[name, id(docs), learns]

    def seconds(stage: Stage) -> float:
        if isinstance(stage, LabellingStage):
            passes = max(1, stage.passes["samples"] + stage.passes["plain"])
            models = (x for x in stage.models if stage.vote_of(x) != x.output)
            return passes * sum(cost(stage, "text", float("inf"), model=x) for x in models)
        if not isinstance(stage, TrainingStage):
            return cost(stage, "gold", SCORED_SENTENCES) if "gold" in stage.needs else 0
        config, total = stage.resolved, 0.0
        if "dev" in stage.needs:  # it is scored at the start and at the end
            total += 2 * cost(stage, "dev", config["corpora"]["dev"].get("limit") or float("inf"))
        for part in stage.needs.keys() & {"train", "target", "labels"}:
            batcher = config["training"]["batcher"]
            size = batcher.get(
                "source_size" if part == "train" else "target_size", batcher.get("size")
            )
            size = size if isinstance(size, int) else _USUAL_BATCH
            total += config["training"]["max_steps"] * cost(stage, part, size, learns=True)
        return total

    found: dict[Stage, float] = {}
    for stage in stages:
        if isinstance(stage, TrainingStage | LabellingStage | CalibrationStage):
            # What it reads may be of a kind from elsewhere, whose cost is unknown.
            with suppress(KeyError, StopIteration):
                found[stage] = _LOADING_SECONDS + seconds(stage)
    return found
