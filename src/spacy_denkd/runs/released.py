"""Finished stages from version 0.1, whose keys were made in another way.

A stage that version 0.1 finished with the same settings and data takes over that output.
"""

from collections.abc import Mapping
from copy import copy
from typing import Any

from ..stages.base import Stage
from ..stages.labelling import LabellingStage
from ..stages.training import TrainingStage
from ..support.fingerprints import files_fingerprint, fingerprint
from .methods import load_method
from .plan import Plan
from .recipe import Recipe


def _objective(name: str, weight: float = 1.0, **settings: Any) -> dict[str, Any]:
    return {name: {"weight": weight, "loss": {"@misc": f"spacy-denkd.{name}.v1", **settings}}}


def _teacher(discrepancy: float, prior: float) -> tuple[dict[str, Any], dict[str, Any]]:
    listed = _objective("tagging")
    if discrepancy:
        listed |= _objective("discrepancy", discrepancy)
        listed |= _objective("prior", prior, frequent_share=0.1)
    return listed, {"discrepancy_weight": discrepancy, "prior_weight": prior, "frequent_share": 0.1}


_LABELS = {"targets": "mean", "uncertainty": "variance"}
# The lists in the shipped configs, each with the settings that said the same in version 0.1.
_EQUIVALENTS = [
    _teacher(0.0, 0.0),
    _teacher(0.3, 0.5),
    _teacher(1.0, 0.0),
    (_objective("tagging") | _objective("distillation"), {}),
    ({"mend": {"@misc": "spacy-denkd.mend.v1"}}, {**_LABELS, "mend": True}),
    # A student that it finished is kept, although its labels were not pruned.
    ({"mend": {"@misc": "spacy-denkd.mend.v3"}}, {**_LABELS, "mend": True}),
    ({"mend": None}, {**_LABELS, "mend": False}),
]


def adopt_released(planned: Plan, recipe: Recipe, lang: str) -> dict[str, str]:
    """Returns the keys that version 0.1 gave the stages, if it could run this recipe."""
    keys = _keys(planned.stages, recipe, lang)
    for name, key in keys.items():
        # The calibrated model was the stage "student". An experiment called its labels "label".
        for old_name in {"calibrate": ["student"], "labels": [name, "label"]}.get(name, [name]):
            adopt(planned.stages[name], old_name, key)
    return keys


def adopt(stage: Stage, old_name: str, key: str) -> None:
    old = copy(stage)
    old.key = key
    if stage.key in stage.output.name:
        old.output = stage.output.with_name(f"{old_name}-{key}{stage.suffix}")
    if not stage.is_finished and old.is_finished:
        stage.key, stage.output = old.key, old.output


def _keys(stages: Mapping[str, Any], recipe: Recipe, lang: str) -> dict[str, str]:
    chains = [_wiring(load_method(name).blocks) for name in ("denkd", "ftdt")]
    if _wiring(recipe.method.blocks) not in chains:
        return {}
    teacher, adapt, labels, student = (stages[x] for x in ("teacher", "adapt", "labels", "student"))
    for stage in (teacher, adapt, student):
        # Its keys left these out, so its outputs may not be what was asked for.
        files = {value for value in stage.config["paths"].values() if value}
        if files | {block["name"] for block in stage.encoders} != {recipe.encoder}:
            return {}
    source, dev = teacher.needs["train"].key, stages["calibrate"].needs["gold"].key
    target = [adapt.needs["target"].key] if "target" in adapt.needs else []
    keys = {"teacher": _config_key(teacher, source, files_fingerprint(recipe.encoder, "*"))}
    last = keys["adapt"] = _config_key(adapt, keys["teacher"], *target)
    if "labels" in student.needs:
        last = keys["labels"] = _labels_key(labels, last)
    return keys | {"calibrate": _config_key(student, last, dev, lang)}


def _wiring(blocks: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {name: {**block, "title": ""} for name, block in blocks.items()}


def _labels_key(stage: LabellingStage, teacher: str) -> str:
    return fingerprint(teacher, stage.needs["text"].key, *stage.settings().values())


def _config_key(stage: TrainingStage, *inputs: str) -> str:
    config = stage.config.copy()
    del config["paths"]
    config["nlp"]["lang"] = "xx"
    lists = [(block, "objectives") for block in config["components"].values()]
    for block, name in [*lists, (config["corpora"]["train"], "steps")]:
        for listed, settings in _EQUIVALENTS:
            if block.get(name) == listed:
                del block[name]
                block.update(settings | block)
    return fingerprint(dict(config), *inputs)
