import gc
import json
import re
import sys
from dataclasses import dataclass, field
from io import StringIO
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
from ..models.encoder import ARCHITECTURES
from ..support.files import replacing
from ..support.fingerprints import files_fingerprint
from .base import PipelineStage, joined_corpus, kinds
from .callbacks import with_constant_rates
from .configs import overridden

# The paths that a run fills in.
INPUT_PATHS = ("train", "dev", "target", "labels", "teacher", "names", "lower", "source")
# A config's max_steps suits a corpus of this many sentences.
_USUAL_SENTENCES = 4000
_ONE_PASS = 250  # steps, over those in batches of 16
_MIN_STEPS = 10

Names = str | list[str] | None


@kinds.register("spacy-denkd.train.v1")
def create_train_v1(
    config: str,
    encoder: str | None = None,
    gold: Names = None,
    raw: Names = None,
    soft: Names = None,
    start_from: str | None = None,
    dev: Names = "dev",
    names: str | None = None,
    lower_layers_from: str | None = None,
    source: Names = None,
    paths: dict[str, str | list[str]] | None = None,
    gigabytes: float = 0,
    title: str = "Train",
) -> "TrainingStage":
    given = (gold, dev, raw, None, start_from, names, lower_layers_from, source)
    inputs: dict[str, Any] = dict(zip(INPUT_PATHS, map(joined_corpus, given), strict=True))
    for path, stages in {"labels": soft or [], **(paths or {})}.items():
        for i, name in enumerate([stages] if isinstance(stages, str) else stages, 1):
            inputs[f"{path} {i}" if i > 1 else path] = name
    inputs = {part: name for part, name in inputs.items() if name}
    return TrainingStage(title, inputs, config, encoder, gigabytes)


@kinds.register("spacy-denkd.first_head.v1")
def create_first_head_v1(
    config: str, start_from: str, title: str = "Take its first head"
) -> "FirstHeadStage":
    return FirstHeadStage(title, {"teacher": start_from}, config)


def path_of(part: str) -> str:
    """The inputs "labels" and "labels 2" fill paths.labels together."""
    return part.partition(" ")[0]


def uses_path(config: Config, name: str) -> bool:
    return bool(re.search(rf"\$\{{paths[.:]{re.escape(name)}\}}", json.dumps(config)))


@dataclass(eq=False)
class TrainingStage(PipelineStage):
    """The two calls that `spacy train` makes. Only the last checkpoint is saved."""

    config_name: str
    encoder: str | None = None
    gigabytes: float = 0  # of memory that it needs on a CPU
    config: Config = field(init=False, repr=False)  # with every default
    arrays: set[str] = field(init=False, repr=False)  # that it reads from soft labels
    overrides: dict[str, Any] = field(init=False, repr=False)

    def configure(self, config: Config, overrides: dict[str, Any]) -> None:
        """Check the config as far as it can be, and give up the inputs that it does not read."""
        # Until the run has places for its inputs, their names stand in.
        stand_ins = {f"paths.{path_of(x)}": path_of(x) for x in (*self.inputs, "dev")}
        config = overridden(config, stand_ins | overrides)
        self.config = load_model_from_config(config, auto_fill=True).config
        self.overrides, resolved = overrides, self.resolved
        training = registry.resolve(resolved["training"], schema=ConfigSchemaTraining)
        names = [training["train_corpus"], training["dev_corpus"]]
        self.arrays = getattr(resolve_dot_names(resolved, names)[0], "arrays", set())
        check_range("training.max_steps", training["max_steps"], 1)
        if resolved["training"]["batcher"].get("target_size") == 0:
            self.inputs.pop("target", None)  # so all languages share the stage
        self.inputs = {x: y for x, y in self.inputs.items() if uses_path(config, path_of(x))}

    @property
    def resolved(self) -> Config:
        return self.config.interpolate()

    def scale_steps(self, sentences: dict[str, int | None]) -> None:
        """Steps grow with the root of the data. A student also sees all that was labelled."""
        main = next((x for x in ("labels", "target", "train") if x in sentences), None)
        sizes = [size for part, size in sentences.items() if path_of(part) == main]
        if any(sizes) and "training.max_steps" not in self.overrides:
            usual = self.resolved["training"]["max_steps"]
            ratios = [size / _USUAL_SENTENCES for size in sizes if size]
            # Of several languages, each gets the steps that its own student would.
            if not self.config["corpora"].get("train", {}).get("even"):
                ratios = [sum(ratios)]
            one_pass = min(usual, _ONE_PASS) if main == "labels" else 0
            steps = sum(max(usual * ratio**0.5, one_pass * ratio) for ratio in ratios)
            self.config["training"]["max_steps"] = max(min(usual, _MIN_STEPS), round(steps))

    @property
    def encoders(self) -> list[dict[str, Any]]:
        components = self.resolved["components"].values()
        blocks = (component.get("model", {}).get("tok2vec", {}) for component in components)
        masked = [{"name": x["encoder"], "precision": "auto"} for x in components if "encoder" in x]
        return masked + [x for x in blocks if x.get("@architectures") in ARCHITECTURES]

    def depends_on(self, part: str) -> bool:
        # Development text only shows progress, unless it can stop the training early.
        return part != "dev" or bool(self.config["training"]["patience"])

    def settings(self) -> Any:
        """However they were written. A path counts by what is in it, so a run may be moved."""
        resolved, encoders = dict(self.resolved), self.encoders
        given = {*INPUT_PATHS, *self.inputs}
        paths = {str(x) for name, x in resolved.pop("paths").items() if x and name not in given}
        files = {x: files_fingerprint(x) for x in paths | {block["name"] for block in encoders}}

        def digested(value: Any, name: str = "") -> Any:
            if not isinstance(value, dict):
                return files.get(value, value) if isinstance(value, str) else value
            if name == "steps":  # of the labels, which run in their order
                return [digested(step) for step in value.values() if step]
            return {key: digested(x, key) for key, x in value.items()}

        is_exact = all(block["precision"] == "fp32" for block in encoders)
        usual = self.options.arithmetic or arithmetic(self.options.gpu_id)
        return {"config": digested(resolved), "arithmetic": "fp32" if is_exact else usual}

    @property
    def whole_config(self) -> Config:
        paths: dict[str, list[str]] = {}
        for part, need in self.needs.items():
            paths.setdefault(f"paths.{path_of(part)}", []).append(str(need.output))
        stand_ins = (x for x in INPUT_PATHS if self.config["paths"].get(x) == x)
        unread = {f"paths.{name}": None for name in stand_ins}
        return overridden(self.config, unread | {k: x if x[1:] else x[0] for k, x in paths.items()})

    def run(self) -> None:
        nlp = with_constant_rates(self._make())
        gc.collect()  # the optimiser's state is twice the size of the weights
        with replacing(self.output) as temporary:
            self.save(nlp, temporary)

    def _make(self) -> Language:
        gpu_id = self.options.gpu_id
        nlp = init_nlp(self.whole_config, use_gpu=gpu_id)
        train_nlp(nlp, None, use_gpu=gpu_id, stdout=StringIO(), stderr=sys.stderr)
        if any(nlp.pipe_labels.values()) and (f1 := nlp.meta.get("performance", {}).get("ents_f")):
            print(f"Its F1 on development sentences of the source is {100 * f1:.1f}.", flush=True)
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
