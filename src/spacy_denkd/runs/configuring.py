"""A method's stages with their whole configs: the files, overridden and checked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from spacy.util import dot_to_object, load_model_from_config
from thinc.api import Config

from ..defaults import DEFAULT_ENCODER
from ..errors import DenkdError, check_choice
from ..stages.base import Stage
from ..stages.configs import MAIN, SHIPPED, composed, is_student, naming, overridden, read_config
from ..stages.labelling import LabellingStage
from ..stages.training import INPUT_PATHS, FirstHeadStage, TrainingStage, path_of, uses_path
from .methods import Method, Settings, upstream

# The teacher's short settings, which would outrank the long ones in silence.
_LONG = {f"{name}_weight": f"objectives.{name}.weight" for name in ("prior", "discrepancy")}
_LONG["frequent_share"] = "objectives.prior.loss.frequent_share"


@dataclass(frozen=True)
class Configured:
    method: Method
    stages: dict[str, Stage]  # those that the model is made from, in order
    unread: dict[str, str]  # the run's overrides that change nothing, each with the reason


def configure(method: Method) -> Configured:
    settings, stages = method.settings, method.stages()
    training = {name: x for name, x in stages.items() if isinstance(x, TrainingStage)}
    folder, student, configs = Path(settings.configs or SHIPPED), _size(settings), {}
    for name, stage in training.items():
        origin = training.get(stage.inputs.get("teacher", ""))
        stage.encoder = stage.encoder or (origin.encoder if origin else settings.encoders[0])
        path = _find_config(stage.config_name, folder)
        common = {"paths.encoder": stage.encoder, "system.seed": settings.seed}
        size = None if method.blocks[name].get("full_size") else student
        with naming(str(path)):
            config = overridden(read_config(path, folder, size), common)
            configs[name] = load_model_from_config(config, auto_fill=True).config
    students = [training[name] for name, config in configs.items() if is_student(config)]
    if student and all(isinstance(stage, FirstHeadStage) for stage in students):
        raise DenkdError(f"{method.name} trains no student, so it cannot take {settings.student}.")

    own, asked = (_by_stage(method, configs, x) for x in (method.overrides, settings.overrides))
    for name, stage in training.items():
        # What defines the method prevails: an override for a whole grid must not undo it.
        values = {
            k: settings.overrides[x] for k, x in asked[name].items() if not _sets(own[name], k)
        }
        values |= {key: method.overrides[written] for key, written in own[name].items()}
        with naming(f"The {name} config"):
            stage.configure(configs[name], values)
    used = {name: stages[name] for name in upstream(stages, [method.outputs["model"]])}
    trained = {name: stage for name, stage in training.items() if name in used}
    for stage in trained.values():
        for labels in (
            stages.get(x) for part, x in stage.inputs.items() if path_of(part) == "labels"
        ):
            if isinstance(labels, LabellingStage):
                labels.arrays |= stage.arrays
    for name in method.overrides.keys() - {x for keys in own.values() for x in keys.values()}:
        raise DenkdError(f'{method.path} overrides "{name}". {_not_found(name, configs)}')

    reasons: dict[str, list[str | None]] = {name: [] for name in settings.overrides}
    for name, keys in asked.items():
        for key, written in keys.items():
            reasons[written].append(_why_unread(method, name, trained.get(name), key, own[name]))
    unread = {x: str(y[-1] if y else _not_found(x, configs)) for x, y in reasons.items() if all(y)}
    return Configured(method, used, unread)


def check_read(runs: Sequence[Configured]) -> None:
    """Refuse an override that changes none of these runs, and an encoder that one leaves unused."""
    for run in runs:
        encoders = {getattr(stage, "encoder", None) for stage in run.stages.values()}
        if run.method.settings.encoders[0] not in {DEFAULT_ENCODER, *encoders}:
            raise DenkdError(
                f"Each stage of {run.method.name} names its encoder. Leave out --encoder."
            )
    for name, reason in runs[0].unread.items():
        if all(name in run.unread for run in runs):
            raise DenkdError(f'No stage reads the setting "{name}". {reason}')


def starts_afresh(settings: Settings) -> bool:
    """Whether the student's size takes none of a teacher's weights."""
    size = _size(settings)
    config = composed(size, Path(settings.configs or SHIPPED)) if size else {}
    return _value(config, "initialize.components.ner.start_from", ...) is None


def _size(settings: Settings) -> Path | None:
    if settings.student == "student":
        return None
    folder = Path(settings.configs or SHIPPED)
    known = {path.stem for place in (folder, SHIPPED) for path in place.glob("student*.cfg")}
    check_choice("student", settings.student, tuple(sorted(known)))
    return _find_config(settings.student, folder)


def _find_config(name: str, folder: Path) -> Path:
    path = Path(name) if name.endswith(".cfg") else folder / f"{name}.cfg"
    is_ours = path.name not in MAIN and (SHIPPED / f"{name}.cfg").is_file()
    if not path.is_file() and not is_ours:
        raise DenkdError(f"{path} is missing, and the method needs it.")
    return path if path.is_file() else SHIPPED / path.name


def _by_stage(
    method: Method, configs: Mapping[str, Config], overrides: Mapping[str, Any]
) -> dict[str, dict[str, str]]:
    """For each stage and setting, its override. `STAGE.x.y` outranks `x.y`, which is for all."""
    by_stage: dict[str, dict[str, str]] = {stage: {} for stage in configs}
    for stage, config in configs.items():
        for prefix in ("", *(f"{name}." for name in method.originals(stage))):
            for name in (name for name in overrides if name.startswith(prefix)):
                key = name.removeprefix(prefix)
                if key.startswith("paths.") and key[6:] in INPUT_PATHS:
                    raise DenkdError(f"{name} cannot be overridden: the run sets its own paths.")
                block, _, last = key.rpartition(".")
                if last in _LONG and _value(config, f"{block}.objectives"):
                    key = f"{block}.{_LONG[last]}"
                if _has(config, key):
                    by_stage[stage][key] = name
    return by_stage


def _value(config: Mapping[str, Any], key: str, default: Any = None) -> Any:
    try:
        return dot_to_object(config, key)  # type: ignore[arg-type]
    except KeyError:
        return default


def _has(config: Config, key: str) -> bool:
    """Whether it has the setting, or the open list that the key adds to."""
    block = key.rpartition(".")[0]
    is_open = re.fullmatch(r".*\.(objectives|steps)|initialize\.components\..*", block)
    return bool(block) and _value(config, block if is_open else key, ...) is not ...


def _sets(keys: Mapping[str, str], key: str) -> bool:
    """Whether one of these is that setting, or the block that holds it."""
    return any(f"{key}.".startswith(f"{other}.") for other in keys)


def _why_unread(
    method: Method, name: str, stage: TrainingStage | None, key: str, own: Mapping[str, str]
) -> str | None:
    section, _, rest = key.partition(".")
    objective, is_loss, _ = key.partition(".loss")
    if stage is None:
        return f"The model is not made from the stage {name}."
    if _sets(own, key):
        return f"The method {method.name} sets it. Change it in an overlay."
    is_for_training = section in ("training", "corpora") or ".objectives" in key
    if isinstance(stage, FirstHeadStage) and is_for_training:
        return f"In the stage {name}, nothing is trained."
    if section == "paths" and not uses_path(stage.config, rest):
        return f"In the stage {name}, no setting takes that path."
    if is_loss and _value(stage.config, f"{objective}.weight") == 0:
        return f"In the stage {name}, {objective}.weight is 0."
    return None


def _not_found(name: str, configs: Mapping[str, Config]) -> str:
    def keys(block: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for key, value in block.items():
            yield prefix + key
            yield from keys(value, f"{prefix}{key}.") if isinstance(value, dict) else ()

    known = [*keys(configs, ""), *(key for x in configs.values() for key in keys(x, ""))]
    if name in known:
        return "Each stage that has it has an override of its own."
    last = name.rpartition(".")[2]
    close = get_close_matches(name, [x for x in known if x.endswith(f".{last}")] or known, 1, 0.8)
    if close:
        return f"Did you mean {close[0]}?"
    return (
        "Overrides look like --training.max_steps 100, or --STAGE.training.max_steps 100 for one "
        f"of: {', '.join(configs)}."
    )
