"""How long the stages will take, from a few timed batches of the user's own text."""

import time
from collections.abc import Callable, Mapping, Sequence

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import Adam, Config

from ..formats.docbin import without_annotation
from ..models.sampling import sample
from ..pipeline.base import find_component
from ..pipeline.teacher import Teacher
from .data import Corpora

_PROBE_DOCS = 16
_USUAL_BATCH = 32


def estimate_seconds(
    configs: Mapping[str, Config], corpora: Corpora, samples: int
) -> dict[str, float]:
    """For each stage. This loads the encoder, and so checks it too."""
    nlp = load_model_from_config(configs["teacher"], auto_fill=True)
    start = time.perf_counter()
    examples = [Example(without_annotation(doc), doc) for doc in corpora.train if doc.ents]
    nlp.initialize(lambda: examples, sgd=Adam())
    loading = min(10.0, time.perf_counter() - start)  # it may have included a download
    teacher = find_component(nlp, Teacher)

    def learn(docs: list[Doc]) -> None:
        logits, backprop = teacher.model.begin_update(docs)
        backprop(logits)

    learn(corpora.train[:1])  # the first call sets up torch's threads
    source, target = _each(learn, corpora.train), _each(learn, corpora.target)
    predict = _each(teacher.tag_scores, corpora.target)
    one_pass = _each(lambda docs: sample(teacher.model, docs, passes=1, seed=0), corpora.target)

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
        "label": loading + len(corpora.target) * samples * one_pass,
        "student": fixed + 2 * scoring + seen("student", "size", corpora.target) * target,
    }


def _each(function: Callable[[list[Doc]], object], docs: Sequence[Doc]) -> float:
    """The seconds that `function` takes for an average one of `docs`."""
    probe = list(docs[:: max(1, len(docs) // _PROBE_DOCS)][:_PROBE_DOCS])
    start = time.perf_counter()
    function(probe)
    return (time.perf_counter() - start) / sum(map(len, probe)) * _words(docs)


def _words(docs: Sequence[Doc]) -> float:
    return sum(map(len, docs)) / len(docs)
