import gc
import json
import sys
from dataclasses import dataclass, field
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as train_nlp
from spacy.util import load_model_from_config, registry, resolve_dot_names
from thinc.api import Config

from ..errors import check_range
from ..models.devices import arithmetic
from ..models.encoder import ARCHITECTURE
from ..support.files import replacing
from ..support.fingerprints import files_fingerprint
from .base import PipelineStage, kinds
from .callbacks import with_constant_rates
from .configs import filled, overridden

# The paths that a run fills in.
INPUT_PATHS: tuple[str, ...] = ("train", "dev", "target", "labels", "teacher", "names")
INPUT_PATHS += ("more_labels", "lower", "source")
# A config's max_steps suits a corpus of this many sentences.
_USUAL_SENTENCES = 4000
_MIN_STEPS = 10


@kinds.register("spacy-denkd.train.v1")
def create_train_v1(
    config: str,
    gold: str | None = None,
    raw: str | None = None,
    soft: str | None = None,
    start_from: str | None = None,
    dev: str = "dev",
    names: str | None = None,
    title: str = "Train",
    more_soft: str | None = None,
    lower_layers_from: str | None = None,
    source: str | None = None,
) -> "TrainingStage":
    given = (gold, dev, raw, soft, start_from, names, more_soft, lower_layers_from, source)
    inputs = zip(INPUT_PATHS, given, strict=True)
    return TrainingStage(title, {path: name for path, name in inputs if name}, config)


@kinds.register("spacy-denkd.first_head.v1")
def create_first_head_v1(
    config: str, start_from: str, title: str = "Take its first head"
) -> "FirstHeadStage":
    return FirstHeadStage(title, {"teacher": start_from}, config)


@dataclass(eq=False)
class TrainingStage(PipelineStage):
    """The two calls that `spacy train` makes. Only the last checkpoint is saved."""

    config_name: str
    config: Config = field(init=False, repr=False)
    resolved: Config = field(init=False, repr=False)
    arrays: set[str] = field(init=False, repr=False)  # that it reads from soft labels
    sized_by: str | None = field(init=False, repr=False)  # the input that its steps follow

    def configure(self, config: Config, overrides: dict[str, Any]) -> None:
        """Check the config as far as it can be, and give up the inputs that it does not read."""
        # A config from before an input existed does not list its path.
        paths = {f"paths.{x}": None for x in self.inputs if x not in config["paths"]}
        self.config = overridden(config, paths | overrides)
        stand_ins = {f"paths.{x}": x for x in (*self.inputs, "dev")}
        self.resolved = filled(overridden(self.config, stand_ins))
        training = registry.resolve(self.resolved["training"], schema=ConfigSchemaTraining)
        names = [training["train_corpus"], training["dev_corpus"]]
        self.arrays = getattr(resolve_dot_names(self.resolved, names)[0], "arrays", set())
        check_range("training.max_steps", training["max_steps"], 1)
        sizes = (self.inputs[x] for x in ("labels", "target", "train") if x in self.inputs)
        self.sized_by = None if "training.max_steps" in overrides else next(sizes, None)
        text = json.dumps(self.config)
        read = {x for x in INPUT_PATHS if f"${{paths.{x}}}" in text or f"${{paths:{x}}}" in text}
        if self.resolved["training"]["batcher"].get("target_size") == 0:
            read.discard("target")  # so all languages share the stage
        self.inputs = {path: name for path, name in self.inputs.items() if path in read}

    def scale_steps(self, sentences: int) -> None:
        """Steps grow with the root of the data. A student also sees all that was labelled."""
        usual, ratio = self.resolved["training"]["max_steps"], sentences / _USUAL_SENTENCES
        scale = max(ratio, ratio**0.5) if "labels" in self.inputs else ratio**0.5
        self.config["training"]["max_steps"] = max(min(usual, _MIN_STEPS), round(usual * scale))

    @property
    def encoders(self) -> list[dict[str, Any]]:
        components = self.resolved["components"].values()
        blocks = (component.get("model", {}).get("tok2vec", {}) for component in components)
        masked = [{"name": x["encoder"], "precision": "auto"} for x in components if "encoder" in x]
        return masked + [block for block in blocks if block.get("@architectures") == ARCHITECTURE]

    def depends_on(self, part: str) -> bool:
        # Development text only shows progress, unless it can stop the training early.
        return part != "dev" or bool(self.resolved["training"]["patience"])

    def settings(self) -> Any:
        """A path counts by what is in it, so a run may be moved."""
        paths = {k: v for k, v in self.config["paths"].items() if v and k not in INPUT_PATHS}
        read = [*paths.values(), *(block["name"] for block in self.encoders)]
        is_exact = all(block["precision"] == "fp32" for block in self.encoders)
        usual = self.options.arithmetic or arithmetic(self.options.gpu_id)
        return {
            # As text, because the order of the label steps matters.
            "config": json.dumps({**self.config, "paths": sorted(paths)}),
            "files": [files_fingerprint(str(name)) for name in read],
            "arithmetic": "fp32" if is_exact else usual,
        }

    @property
    def whole_config(self) -> Config:
        paths = {f"paths.{name}": str(need.output) for name, need in self.needs.items()}
        return overridden(self.config, paths)

    def run(self) -> None:
        nlp = with_constant_rates(self._make())
        gc.collect()  # the optimiser's state is twice the size of the weights
        with replacing(self.output) as temporary:
            self.save(nlp, temporary)

    def _make(self) -> Language:
        gpu_id = self.options.gpu_id
        nlp = init_nlp(self.whole_config, use_gpu=gpu_id)
        train_nlp(nlp, None, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)
        return nlp


class FirstHeadStage(TrainingStage):
    """A student as it starts from a teacher, without a step of training."""

    def configure(self, config: Config, overrides: dict[str, Any]) -> None:
        name = config["nlp"]["pipeline"][-1]
        start = {f"initialize.components.{name}.start_from": "${paths.teacher}"}
        super().configure(config, overrides | start)

    def _make(self) -> Language:
        nlp = with_constant_rates(load_model_from_config(self.whole_config, auto_fill=True))
        nlp.initialize(lambda: [Example(nlp.make_doc("a"), nlp.make_doc("a"))])
        return nlp
