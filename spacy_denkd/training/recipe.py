"""The stages' configs for one run: the shipped files, sized to the data and overridden."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.schemas import ConfigSchemaTraining
from spacy.util import (
    dot_to_object,
    load_config,
    load_model_from_config,
    registry,
    resolve_dot_names,
)
from thinc.api import Config

from ..errors import DenkdError, check_choice, check_range
from .methods import Method, load_method

STAGES = ("teacher", "adapt", "student")
DEFAULT_CONFIGS = Path(str(files("spacy_denkd.configs")))

# A config's max_steps suits a corpus of this many sentences.
_USUAL_SENTENCES = 4000
_MIN_STEPS = 10


@dataclass(frozen=True)
class Recipe:
    """All that decides a run, apart from its data."""

    method: Method
    configs: Mapping[str, Path]
    overrides: Mapping[str, Mapping[str, Any]]
    encoder: str
    samples: int
    seed: int
    gpu_id: int

    def config(self, stage: str, sentences: int | None, **paths: Path) -> Config:
        places = {f"paths.{k}": str(v) for k, v in {"encoder": self.encoder, **paths}.items()}
        overrides = {**places, "system.seed": self.seed, **self.overrides[stage]}
        return stage_config(self.configs[stage], stage, overrides, sentences)


def load_recipe(
    method: str,
    configs: str | Path | None,
    student: str,
    overrides: Mapping[str, Any],
    *,
    encoder: str | Path,
    samples: int,
    seed: int,
    gpu_id: int,
) -> Recipe:
    check_range("samples", samples, 1, 1000)
    check_range("seed", seed, 0, 2**32 - 1)
    chosen, paths = load_method(method), _find_configs(Path(configs or DEFAULT_CONFIGS), student)
    if not chosen.distil and student != "student":
        raise DenkdError(f"{chosen.name} trains no student, so it cannot take {student}.")
    # What defines the method comes last: an override for a whole grid must not undo it.
    general, own = (_overrides_by_stage(paths, x) for x in (overrides, chosen.overrides))
    merged = {stage: general[stage] | own[stage] for stage in STAGES}
    return Recipe(chosen, paths, merged, str(encoder), samples, seed, gpu_id)


def _find_configs(folder: Path, student: str) -> dict[str, Path]:
    """Each stage's file. A folder may hold several students."""
    paths = {stage: folder / f"{student if stage == 'student' else stage}.cfg" for stage in STAGES}
    students = tuple(sorted(path.stem for path in folder.glob("student*.cfg")))
    if students:
        check_choice("student", student, students)
    for path in paths.values():
        if not path.is_file():
            raise DenkdError(
                f"{path} is missing. The folder needs a .cfg for: {', '.join(STAGES)}."
            )
    return paths


def _overrides_by_stage(
    paths: Mapping[str, Path], overrides: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each stage's overrides. `adapt.x.y` is for one stage, and `x.y` for all that have it."""
    configs = {stage: _load(path, {}) for stage, path in paths.items()}
    by_stage: dict[str, dict[str, Any]] = {stage: {} for stage in STAGES}
    for name in sorted(overrides, key=lambda name: name.partition(".")[0] in STAGES):
        first, _, rest = name.partition(".")
        stages, key = ([first], rest) if first in STAGES else (list(STAGES), name)
        if key.startswith("paths.") and key != "paths.vectors":
            raise DenkdError(f"{name} cannot be overridden: the run sets its own paths.")
        if not (stages := [stage for stage in stages if _has(configs[stage], key)]):
            raise DenkdError(
                f'No config in {paths["teacher"].parent} has the setting "{name}". '
                "Overrides look like --training.max_steps 100, or "
                "--student.training.max_steps 100 for one stage."
            )
        for stage in stages:
            by_stage[stage][key] = overrides[name]
    return by_stage


def stage_config(
    path: Path, stage: str, overrides: Mapping[str, Any], sentences: int | None
) -> Config:
    """A stage's config, checked as far as it can be. With `sentences`, its steps follow them."""
    steps = _load(path, {})["training"]["max_steps"]
    steps = steps if sentences is None else _steps(stage, steps, sentences)
    config = _load(path, {"training.max_steps": steps, **overrides})
    with _naming(f"The {stage} config"):
        filled = load_model_from_config(config, auto_fill=True).config.interpolate()
        training = registry.resolve(filled["training"], schema=ConfigSchemaTraining)
        resolve_dot_names(filled, [training["train_corpus"], training["dev_corpus"]])
        check_range("training.max_steps", training["max_steps"], 1)
    return config


def _steps(stage: str, usual: int, sentences: int) -> int:
    """Steps grow with the root of the data. The student also gets to see all that was labelled."""
    ratio = sentences / _USUAL_SENTENCES
    scale = max(ratio, ratio**0.5) if stage == "student" else ratio**0.5
    return max(min(usual, _MIN_STEPS), round(usual * scale))


def _load(path: Path, overrides: dict[str, Any]) -> Config:
    with _naming(str(path)):
        return load_config(path, overrides=overrides)


def _has(config: Config, key: str) -> bool:
    try:
        dot_to_object(config, key)
    except KeyError:
        return False
    return "." in key


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError) as error:  # confection's errors are ValueErrors
        raise DenkdError(f"{what} is not valid: {' '.join(str(error).split())[:400]}") from error
