"""The stages of a run.

A stage's key is a fingerprint of all that it depends on. Its output carries the key and
appears in one rename, so an output that is there with the right key is finished.
"""

import gc
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import spacy
from filelock import FileLock
from spacy.language import Language
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as train_nlp
from spacy.util import load_model_from_config
from thinc.api import Config
from wasabi import msg

from ..devices import use_device
from ..evaluation.calibration import TooFewEntities, fit_temperature
from ..evaluation.outcomes import Scored
from ..files import replacing
from ..formats.docbin import read_docbin
from ..pipeline.base import find_component
from ..pipeline.student import Student
from .callbacks import with_constant_rates
from .fingerprints import fingerprint
from .folder import clear_leftovers
from .labelling import label

SCORED_SENTENCES = 1000
_KEY = "denkd_key"


class Stage(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def output(self) -> Path: ...

    @property
    def is_finished(self) -> bool: ...

    def run(self) -> None: ...


def finish(stage: Stage) -> None:
    """Run a stage unless it is finished."""
    # Runs that share a folder may reach the same stage together. The second one waits.
    with FileLock(stage.output.with_name(f".{stage.output.name}-lock")):
        if not stage.is_finished:
            msg.divider(stage.title)
            clear_leftovers(stage.output)
            gc.collect()  # a pipeline holds cycles, so the last stage's is still in memory
            stage.run()


def config_key(config: Config, *inputs: object) -> str:
    """Paths are left out: `inputs` stand for what is in them, wherever the run is moved."""
    return fingerprint({name: part for name, part in config.items() if name != "paths"}, *inputs)


@dataclass(frozen=True)
class TrainingStage:
    """spaCy's own training loop on a config. Only the last checkpoint is saved."""

    title: str
    output: Path
    key: str
    config: Config
    meta: Mapping[str, Any]
    gpu_id: int
    dev: Path | None = None  # to calibrate a student on

    @property
    def is_finished(self) -> bool:
        try:
            return json.loads((self.output / "meta.json").read_bytes())[_KEY] == self.key
        except (OSError, ValueError, KeyError):
            return False

    def run(self) -> None:
        use_device(self.gpu_id)
        nlp = self._make()
        gc.collect()  # the optimiser's state is twice the size of the weights
        if self.dev:
            _calibrate(nlp, self.dev)
        nlp.meta.update({**self.meta, _KEY: self.key})
        # A pipeline that is passed on should not tell where its maker keeps files.
        for name in nlp.config["paths"].keys() - {"encoder"}:
            nlp.config["paths"][name] = None
        with replacing(self.output) as temporary:
            with_constant_rates(nlp).to_disk(temporary)

    def _make(self) -> Language:
        nlp = init_nlp(self.config, use_gpu=self.gpu_id)
        train_nlp(nlp, None, use_gpu=self.gpu_id, stdout=sys.stdout, stderr=sys.stderr)
        return nlp


class DirectStage(TrainingStage):
    """A student as it starts from the teacher, without a step of training."""

    def _make(self) -> Language:
        nlp = with_constant_rates(load_model_from_config(self.config, auto_fill=True))
        nlp.initialize(lambda: [Example(nlp.make_doc("a"), nlp.make_doc("a"))])
        return nlp


@dataclass(frozen=True)
class LabellingStage:
    """The output's name carries the key."""

    title: str
    output: Path
    teacher: Path
    target: Path
    samples: int
    seed: int
    plain: bool
    gpu_id: int

    @property
    def is_finished(self) -> bool:
        return self.output.is_file()

    def run(self) -> None:
        use_device(self.gpu_id)
        nlp = spacy.load(self.teacher)
        docs = read_docbin(self.target, nlp.vocab)
        label(nlp, docs, self.output, samples=self.samples, seed=self.seed, plain=self.plain)


def _calibrate(nlp: Language, dev: Path) -> None:
    student = find_component(nlp, Student)
    docs = list(islice(read_docbin(dev, nlp.vocab), SCORED_SENTENCES))
    try:
        student.temperature = fit_temperature(Scored.by(nlp, docs, "Calibrating"), student.decoding)
    except TooFewEntities:
        msg.warn("The development text has too few entities, so the confidence is not calibrated.")
