"""The stages of `denkd train`.

A stage's key is a fingerprint of all that it depends on. Its output carries the key and
appears in one rename, so an output that is there with the right key is finished.
"""

import gc
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as train_nlp
from thinc.api import Config

from ..files import replacing
from ..formats.docbin import read_docbin
from ..pipeline.base import find_component
from ..pipeline.teacher import Teacher
from .callbacks import with_constant_rates
from .fingerprints import fingerprint
from .labelling import label

_KEY = "denkd_key"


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
    finish: Callable[[Language], None] | None = None

    @property
    def is_finished(self) -> bool:
        try:
            return json.loads((self.output / "meta.json").read_bytes())[_KEY] == self.key
        except (OSError, ValueError, KeyError):
            return False

    def run(self) -> None:
        nlp = init_nlp(self.config, use_gpu=self.gpu_id)
        train_nlp(nlp, None, use_gpu=self.gpu_id, stdout=sys.stdout, stderr=sys.stderr)
        gc.collect()  # the optimiser's state is twice the size of the weights
        if self.finish:
            self.finish(nlp)
        nlp.meta.update({**self.meta, _KEY: self.key})
        # A pipeline that is passed on should not tell where its maker keeps files.
        for name in nlp.config["paths"].keys() - {"encoder"}:
            nlp.config["paths"][name] = None
        with replacing(self.output) as temporary:
            with_constant_rates(nlp).to_disk(temporary)


@dataclass(frozen=True)
class LabellingStage:
    """The output's name carries the key."""

    title: str
    output: Path
    teacher: Path
    target: Path
    samples: int
    seed: int

    @property
    def is_finished(self) -> bool:
        return self.output.is_file()

    def run(self) -> None:
        nlp = spacy.load(self.teacher)
        docs = read_docbin(self.target, nlp.vocab)
        label(find_component(nlp, Teacher), docs, self.output, samples=self.samples, seed=self.seed)


Stage = TrainingStage | LabellingStage
