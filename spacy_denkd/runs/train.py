"""`denkd train`: every stage, from a user's files to a calibrated student."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from wasabi import msg

from ..corpora.preparation import Corpora, Name, prepare
from ..errors import DenkdError, check_range
from ..evaluation.report import write_training_report
from ..formats.docbin import write_docbin
from ..models.devices import use_device
from ..models.encoder import DEFAULT_ENCODER
from ..pipeline.tokenizer import blank_pipeline
from ..stages.base import DEFAULT_SAMPLES, Options, Stage, StoredCorpus
from ..stages.calibration import SCORED_SENTENCES
from ..support.files import clear_leftovers
from ..support.fingerprints import docs_fingerprint
from .estimate import estimate_seconds
from .folder import check_folder, claimed, read_state, record_outputs, update_state
from .plan import Plan, in_order, keyed_name, plan
from .recipe import STUDENT, load_recipe
from .released import adopt_released
from .summary import corpora_table, print_corpora, print_plan

DEFAULT_MAX_TARGET = 4000
_CORPUS_FILES = {"source": "train.spacy", "dev": "dev.spacy", "target": "target.spacy"}
_ROLE_FOLDERS = {"source_teacher": "work/source-teacher", "teacher": "teacher", "model": "model"}


@dataclass(frozen=True)
class TrainResult:
    model: Path  # the student
    teacher: Path | None  # None, if the method has none
    source_teacher: Path | None  # the teacher before it adapted
    report: Path
    scores: dict[str, Any]  # the student's, on the development sentences


def train(
    source: Name | Sequence[Name],
    target: Name | Sequence[Name],
    lang: str,
    output: Name,
    *,
    dev: Name | None = None,
    encoder: Name = DEFAULT_ENCODER,
    method: str = "denkd",
    configs: Name | None = None,
    student: str = STUDENT,
    overrides: Mapping[str, Any] | None = None,
    max_target: int = DEFAULT_MAX_TARGET,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    as_given: bool = False,
    cache: Name | None = None,
    encoding: str = "utf-8",
    gpu_id: int = -1,
) -> TrainResult:
    """Train a recogniser for `lang` from labelled `source` text and raw `target` text.

    A call redoes only the stages that are unfinished in `output`, or whose inputs have
    changed. docs/your-data.md explains the settings.
    """
    if not re.fullmatch(r"[A-Za-z]+([-_][A-Za-z0-9]+)*", lang):
        raise DenkdError(f'"{lang}" is not a language code. Codes look like es or zh-yue.')
    check_range("max_target", max_target, 0)
    recipe = load_recipe(
        method,
        Options(samples, seed, gpu_id),
        encoder=encoder,
        configs=configs,
        student=student,
        overrides=overrides,
    )
    folder = Path(output)
    check_folder(folder)
    use_device(gpu_id)
    corpora = prepare(
        _as_list(source),
        _as_list(target),
        dev,
        blank_pipeline(lang),
        lang=lang,
        encoding=encoding,
        max_target=max_target,
        seed=seed,
        as_given=as_given,
    )
    print_corpora(corpora)

    stored, docs = {}, {}
    parts = (corpora.train, corpora.dev, corpora.target)
    for (name, file), part in zip(_CORPUS_FILES.items(), parts, strict=True):
        path = folder / "work" / file
        stored[name] = StoredCorpus(path, docs_fingerprint(part), None if as_given else len(part))
        docs[path] = part
    roles = {name: role for role, name in recipe.method.outputs.items()}

    def place(name: str, stage: Stage) -> Path:
        if cache and roles.get(name) == "source_teacher":
            return Path(cache, keyed_name(name, stage))
        return folder / _ROLE_FOLDERS.get(roles.get(name, ""), f"work/{keyed_name(name, stage)}")

    planned = plan(recipe, stored, lang=lang, place=place)
    adopt_released(planned, recipe, lang)
    due = in_order(planned.roles.values(), only_due=True)
    print_plan(planned.used, due, estimate_seconds(due, docs, corpora.train))

    outputs = {role: stage.output for role, stage in planned.roles.items()}
    with claimed(folder):
        for path, part in docs.items():
            clear_leftovers(path)
            write_docbin(path, part)
        for stage in due:
            stage.finish()
        if not (cache and Path(cache).resolve() == (folder / "work").resolve()):
            _remove_stale(folder / "work", planned)
        scores = _report(folder, planned.model.key, corpora, lang)
        record_outputs(folder, outputs)
    teachers = outputs.get("teacher"), outputs.get("source_teacher")
    result = TrainResult(outputs["model"], *teachers, folder / "report.html", scores)
    msg.good(f"The pipeline is in {result.model}, and its report in {result.report}")
    return result


def _remove_stale(work: Path, planned: Plan) -> None:
    """Remove what the same stages made from other settings or data."""
    for name, stage in planned.stages.items():
        for path in work.glob(f"{name}-{'?' * len(stage.key)}{stage.suffix}"):
            if path != stage.output and path.is_dir():
                shutil.rmtree(path)
            elif path != stage.output:
                path.unlink()


def _as_list(names: Name | Sequence[Name]) -> Sequence[Name]:
    return [names] if isinstance(names, str | Path) else names


def _report(folder: Path, key: str, corpora: Corpora, lang: str) -> dict[str, Any]:
    state, path = read_state(folder), folder / "report.html"
    if state.get("report") == key and path.exists():
        return state["scores"]
    msg.divider("Write the report")
    clear_leftovers(path)
    scores = write_training_report(
        path,
        spacy.load(folder / "model"),
        corpora.dev[:SCORED_SENTENCES],
        corpora.target,
        lang=lang,
        data=corpora_table(corpora),
        notes=corpora.notes,
    )
    update_state(folder, report=key, scores=scores)
    return scores
