"""`denkd train`: every stage, from a user's files to a calibrated student."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import spacy
from wasabi import msg

from ..devices import use_device
from ..errors import DenkdError, check_range
from ..evaluation.report import write_training_report
from ..formats.docbin import write_docbin
from ..models.encoder import DEFAULT_ENCODER
from ..pipeline.tokenizer import blank_pipeline
from .data import Corpora, Name, prepare
from .estimate import estimate_seconds
from .folder import check_folder, claimed, clear_leftovers, read_state, update_state
from .labelling import DEFAULT_SAMPLES
from .plan import Corpus, plan
from .recipe import load_recipe
from .stages import SCORED_SENTENCES, TrainingStage, finish
from .summary import corpora_table, print_corpora, print_plan

DEFAULT_MAX_TARGET = 4000


@dataclass(frozen=True)
class TrainResult:
    model: Path  # the student
    teacher: Path
    source_teacher: Path  # the teacher before it adapted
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
    student: str = "student",
    overrides: Mapping[str, Any] | None = None,
    max_target: int = DEFAULT_MAX_TARGET,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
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
    settings = (method, configs, student, overrides or {})
    recipe = load_recipe(*settings, encoder=encoder, samples=samples, seed=seed, gpu_id=gpu_id)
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
    )
    print_corpora(corpora)

    work = folder / "work"
    files = {name: work / f"{name}.spacy" for name in ("train", "dev", "target")}

    def place(stage: str, key: str) -> Path:
        return {
            "teacher": Path(cache, f"teacher-{key}") if cache else work / "source-teacher",
            "adapt": folder / "teacher",
            "label": work / f"labels-{key}.zip",
            "student": folder / "model",
        }[stage]

    parts = (Corpus.of(path, getattr(corpora, name)) for name, path in files.items())
    stages = plan(recipe, *parts, lang=lang, place=place)
    is_due = not all(stage.is_finished for stage in stages.values())
    print_plan(stages, estimate_seconds(stages, corpora) if is_due else {})

    outputs = {name: stage.output for name, stage in stages.items()}
    with claimed(folder):
        for name, path in files.items():
            clear_leftovers(path)
            write_docbin(path, getattr(corpora, name))
        for stage in stages.values():
            if not stage.is_finished:
                finish(stage)
        for stale in {*work.glob("labels-*.zip")} - {*outputs.values()}:
            stale.unlink()
        scores = _report(folder, cast(TrainingStage, stages["student"]).key, corpora, lang)
        source_teacher = os.path.relpath(outputs["teacher"].resolve(), folder.resolve())
        update_state(folder, source_teacher=source_teacher)
    result = TrainResult(
        outputs["student"], outputs["adapt"], outputs["teacher"], folder / "report.html", scores
    )
    msg.good(f"The pipeline is in {result.model}, and its report in {result.report}")
    return result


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
