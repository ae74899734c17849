"""How long the stages will take, from a few timed batches of the user's own text."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import Config

from ..formats.docbin import without_annotation
from ..models.sampling import sample
from ..pipeline.base import TaggerPipe, find_component
from .data import Corpora
from .stages import LabellingStage, Stage, TrainingStage

_PROBE_DOCS = 16
_USUAL_BATCH = 32


def estimate_seconds(stages: Mapping[str, Stage], corpora: Corpora) -> dict[str, float]:
    """For each stage. This loads the encoder, and so checks it too."""
    configs = {name: x.config for name, x in stages.items() if isinstance(x, TrainingStage)}
    start = time.perf_counter()
    teacher = _untrained(configs["teacher"], corpora)
    loading = min(10.0, time.perf_counter() - start)  # it may have included a download
    source, target = (_each(partial(_learn, teacher), x) for x in (corpora.train, corpora.target))
    predict = _each(teacher.tag_scores, corpora.target)
    distil = labelling = 0.0
    if isinstance(stage := stages.get("label"), LabellingStage):
        distil = _each(partial(_learn, _untrained(configs["student"], corpora)), corpora.target)
        one_pass = _each(partial(sample, teacher.model, passes=1, seed=0), corpora.target)
        labelling = stage.samples * one_pass + stage.plain * predict

    def seen(stage: str, setting: str, docs: Sequence[Doc]) -> int:
        training = configs[stage].interpolate()["training"]
        size = training["batcher"].get(setting)
        size = size if isinstance(size, int) else _USUAL_BATCH
        return training["max_steps"] * min(size, len(docs))

    scoring = predict * len(corpora.dev) * _words(corpora.dev) / _words(corpora.target)
    fixed = 2 * loading + 2 * scoring * min(1, 300 / len(corpora.dev))
    return {
        "teacher": fixed + seen("teacher", "size", corpora.train) * source,
        "adapt": fixed
        + seen("adapt", "source_size", corpora.train) * source
        + seen("adapt", "target_size", corpora.target) * (target + predict),
        "label": loading + len(corpora.target) * labelling,
        "student": fixed + 2 * scoring + seen("student", "size", corpora.target) * distil,
    }


def _untrained(config: Config, corpora: Corpora) -> TaggerPipe:
    pipe = find_component(load_model_from_config(config, auto_fill=True), TaggerPipe)
    examples = [Example(without_annotation(doc), doc) for doc in corpora.train if doc.ents]
    pipe.initialize(lambda: examples)
    _learn(pipe, corpora.train[:1])  # the first call sets up torch's threads
    return pipe


def _learn(pipe: TaggerPipe, docs: list[Doc]) -> None:
    logits, backprop = pipe.model.begin_update(docs)
    backprop(logits)


def _each(function: Callable[[list[Doc]], object], docs: Sequence[Doc]) -> float:
    """The seconds that `function` takes for an average one of `docs`."""
    probe = list(docs[:: max(1, len(docs) // _PROBE_DOCS)][:_PROBE_DOCS])
    start = time.perf_counter()
    function(probe)
    return (time.perf_counter() - start) / sum(map(len, probe)) * _words(docs)


def _words(docs: Sequence[Doc]) -> float:
    return sum(map(len, docs)) / len(docs)
