"""A method's stages with their configs: the shipped files, overridden and checked."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.util import dot_to_object
from thinc.api import Config

from ..errors import DenkdError, check_choice, check_range
from ..stages.base import Options, Stage
from ..stages.configs import ADDITIONS, SHIPPED, filled, naming, read_config
from ..stages.labelling import LabellingStage
from ..stages.training import INPUT_PATHS, FirstHeadStage, TrainingStage
from .methods import Method, load_method

STUDENT = "student"


@dataclass(frozen=True)
class Recipe:
    """All that decides a run, apart from its data."""

    method: Method
    stages: Mapping[str, Stage]
    overrides: Mapping[str, Mapping[str, Any]]  # by stage
    encoder: str
    options: Options

    def new_stages(self) -> dict[str, Stage]:
        return deepcopy(dict(self.stages))


def load_recipe(
    method: str,
    options: Options,
    *,
    encoder: str | Path,
    other_encoders: Sequence[str | Path] = (),
    additions: Sequence[str] = (),
    configs: str | Path | None = None,
    student: str = STUDENT,
    overrides: Mapping[str, Any] | None = None,
) -> Recipe:
    check_range("samples", options.samples, 1, 1000)
    check_range("seed", options.seed, 0, 2**32 - 1)
    chosen = load_method(method)
    for addition in additions:
        chosen = chosen.with_addition(addition)
    if other_encoders:
        chosen = chosen.with_teachers([str(name) for name in other_encoders])
    stages = chosen.stages()
    training = {name: x for name, x in stages.items() if isinstance(x, TrainingStage)}
    students = [x for x in training.values() if _is_student(x.config_name)]
    if student != STUDENT and all(isinstance(x, FirstHeadStage) for x in students):
        raise DenkdError(f"{chosen.name} trains no student, so it cannot take {student}.")

    common = {"paths.encoder": str(encoder), "system.seed": options.seed}
    folder, read, whole = Path(configs or SHIPPED), {}, {}
    for name, stage in training.items():
        path = _find_config(stage.config_name, chosen, folder, student)
        read[name] = read_config(path, common, folder)
        with naming(str(path)):
            whole[name] = filled(read[name])
    # What defines the method comes last: an override for a whole grid must not undo it.
    general, own = (_by_stage(whole, x) for x in (overrides or {}, chosen.overrides))
    by_stage = {name: general[name] | own[name] for name in training}
    for name, (origin, other) in chosen.copies.items():
        by_stage[name] = by_stage[name] | by_stage[origin] | {"paths.encoder": other}
    for name, stage in training.items():
        with naming(f"The {name} config"):
            stage.configure(read[name], by_stage[name])
        if isinstance(labels := stages.get(stage.inputs.get("labels", "")), LabellingStage):
            labels.arrays |= stage.arrays
    return Recipe(chosen, stages, by_stage, str(encoder), options)


def _is_student(config: str) -> bool:
    """Whether `--student` takes its place."""
    return config.startswith(STUDENT) and not config.endswith(".cfg")


def _find_config(name: str, method: Method, folder: Path, student: str) -> Path:
    """A name with .cfg is a file beside the method. Any other is in the folder of configs."""
    if _is_student(name) and student != STUDENT:
        name = student
        if students := tuple(sorted(path.stem for path in folder.glob(f"{STUDENT}*.cfg"))):
            check_choice("student", student, students)
    path = method.path.parent / name if name.endswith(".cfg") else folder / f"{name}.cfg"
    if not path.is_file() and (own := ADDITIONS / path.name).is_file():
        return own
    if not path.is_file():
        raise DenkdError(f"{path} is missing, and the method {method.name} needs it.")
    return path


def _by_stage(
    configs: Mapping[str, Config], overrides: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each stage's overrides. `STAGE.x.y` is for one stage, and `x.y` for all that have it."""
    by_stage: dict[str, dict[str, Any]] = {stage: {} for stage in configs}
    general_first = sorted(overrides, key=lambda name: name.partition(".")[0] in configs)
    for name in general_first:
        first, _, rest = name.partition(".")
        stages, key = ([first], rest) if first in configs else (list(configs), name)
        if key.removeprefix("paths.") in INPUT_PATHS:
            raise DenkdError(f"{name} cannot be overridden: the run sets its own paths.")
        stages = [stage for stage in stages if _has(configs[stage], key)]
        if not stages:
            raise DenkdError(
                f'No config has the setting "{name}". Overrides look like --training.max_steps '
                f"100, or --STAGE.training.max_steps 100 for one of: {', '.join(configs)}."
            )
        for stage in stages:
            by_stage[stage][key] = overrides[name]
    return by_stage


def _has(config: Config, key: str) -> bool:
    """Whether it has the setting, or the open list that the key adds to."""
    block = key.rpartition(".")[0]
    is_open = block.endswith((".objectives", ".steps")) or block.startswith(
        "initialize.components."
    )
    try:
        dot_to_object(config, block if is_open else key)
    except KeyError:
        return False
    return bool(block)
