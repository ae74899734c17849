"""What runs in an entrant's own process, which keeps its memory and threads apart."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.training import Corpus
from spacy.util import load_model_from_config, minibatch

from spacy_denkd.models.optimizer import create_adamw_v1
from spacy_denkd.stages.configs import SHIPPED, overridden, read_config
from spacy_denkd.support.files import megabytes

from .memory import Peak
from .peers import HUGGING_FACE, SPACY_TRANSFORMERS, spacy_transformers

TRAINING_BATCH = 32
_state: dict[str, Any] = {}


def load(name: str, model: str) -> float:
    """Returns the seconds up to the first result."""
    _state["peak"] = Peak()
    start = time.perf_counter()
    if name == HUGGING_FACE:
        from transformers import pipeline

        ner = pipeline("token-classification", model, aggregation_strategy="first", stride=32)
        _state["folder"] = Path(model)
        _state["tag"] = lambda texts, size: ner(texts, batch_size=size)
    else:
        nlp = spacy.load(model)
        _state["folder"] = nlp.path
        _state["tag"] = lambda texts, size: deque(nlp.pipe(texts, batch_size=size), maxlen=0)
    _state["tag"](["Lisboa fica em Portugal."], 1)
    return time.perf_counter() - start


def tag(texts: Sequence[str], batch_size: int | None) -> float:
    return seconds(lambda: _state["tag"](list(texts), batch_size))


def peak_megabytes() -> int:
    return _state["peak"].megabytes


def disk_megabytes() -> int:
    return megabytes(_state["folder"])


def start_training(name: str, encoder: str, gold: Path, steps: int) -> int:
    """Returns the number of words that `train` goes through."""
    _state["peak"] = Peak()
    corpus = Corpus(gold, gold_preproc=True, limit=steps * TRAINING_BATCH)
    if name == SPACY_TRANSFORMERS:
        nlp = spacy_transformers(encoder, list(corpus(spacy.blank("xx"))))
        optimizer = nlp.create_optimizer()
    else:
        config = overridden(read_config(SHIPPED / "teacher.cfg"), {"paths.encoder": encoder})
        nlp = load_model_from_config(config, auto_fill=True)
        optimizer = nlp.initialize(lambda: corpus(nlp), sgd=create_adamw_v1())
    examples = list(corpus(nlp))
    batches = list(minibatch(examples, size=TRAINING_BATCH))
    nlp.update(batches[0], drop=0.1, sgd=optimizer)  # it sets up the optimiser's state
    _state["train"] = lambda: [nlp.update(batch, drop=0.1, sgd=optimizer) for batch in batches]
    return sum(len(example.predicted) for example in examples)


def train() -> float:
    return seconds(_state["train"])


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
