"""The chain of stages that makes one model. `denkd train` and `denkd experiment` both run it."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..pipeline.tokenizer import pipeline_name
from .fingerprints import docs_fingerprint, encoder_fingerprint, fingerprint
from .recipe import Recipe
from .stages import DirectStage, LabellingStage, Stage, TrainingStage, config_key
from .store import passes_for


class Corpus(NamedTuple):
    path: Path  # of its DocBin
    key: str
    sentences: int | None = None  # if given, the number of steps follows it

    @classmethod
    def of(cls, path: Path, docs: Iterable[Doc]) -> "Corpus":
        docs = list(docs)
        return cls(path, docs_fingerprint(docs), len(docs))


def plan(
    recipe: Recipe,
    train: Corpus,
    dev: Corpus,
    target: Corpus,
    *,
    lang: str,
    place: Callable[[str, str], Path],
    plain: bool = False,
) -> dict[str, Stage]:
    """The stages in order, by name. `place` gives an output's path from a stage's name and key.

    With `plain`, the labels hold the pass without dropout even if this student does not read it.
    """

    def training(name: str, title: str, config: Any, key: str, meta: str, **rest: Any) -> Any:
        kind = rest.pop("kind", TrainingStage)
        return kind(title, place(name, key), key, config, _meta(meta), recipe.gpu_id, **rest)

    config = recipe.config("teacher", train.sentences, train=train.path, dev=dev.path)
    key = config_key(config, train.key, encoder_fingerprint(recipe.encoder))
    teacher = training("teacher", "Train the teacher", config, key, "source_teacher")

    paths = {"train": train.path, "dev": dev.path, "teacher": teacher.output}
    config = recipe.config("adapt", target.sentences, **paths)
    if config["training"]["batcher"].get("target_size") == 0:  # all languages share it
        key = config_key(config, teacher.key)
        adapted = training("adapt", "Train it further", config, key, "source_teacher")
    else:
        config["paths"]["target"] = str(target.path)
        key = config_key(config, teacher.key, target.key)
        adapted = training("adapt", "Adapt it", config, key, f"{lang}_teacher")
    stages: dict[str, Stage] = {"teacher": teacher, "adapt": adapted}

    config = recipe.config("student", target.sentences, dev=dev.path, teacher=adapted.output)
    if recipe.method.distil:
        samples, reads_plain = passes_for(config["corpora"]["train"], recipe.samples)
        plain = plain or reads_plain
        key = fingerprint(adapted.key, target.key, samples, recipe.seed, plain)
        settings = (adapted.output, target.path, samples, recipe.seed, plain, recipe.gpu_id)
        stages["label"] = LabellingStage("Label the target", place("label", key), *settings)
        config["paths"]["labels"] = str(stages["label"].output)
        title, kind = "Train the student", TrainingStage
    else:
        title, kind = "Take its first head", DirectStage
    key = config_key(config, key, dev.key, lang)
    stages["student"] = training("student", title, config, key, lang, kind=kind, dev=dev.path)
    return stages


def _meta(name: str) -> dict[str, Any]:
    ours = version("spacy-denkd")
    return {"name": pipeline_name(name), "version": ours, "requirements": [f"spacy-denkd>={ours}"]}
