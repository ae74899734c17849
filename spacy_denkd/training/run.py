"""`denkd train`: every stage, from a user's files to a calibrated student."""

import gc
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import spacy
from filelock import FileLock
from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ..devices import use_device
from ..errors import DenkdError, check_range
from ..evaluation.calibration import TooFewEntities, fit_temperature
from ..evaluation.outcomes import Scored
from ..evaluation.report import write_training_report
from ..formats.docbin import write_docbin
from ..models.encoder import DEFAULT_ENCODER
from ..pipeline.base import find_component
from ..pipeline.student import Student
from ..pipeline.tokenizer import blank_pipeline, pipeline_name
from .data import Corpora, Name, prepare
from .estimate import estimate_seconds
from .fingerprints import docs_fingerprint, encoder_fingerprint, fingerprint
from .folder import check_folder, claimed, clear_leftovers, read_state, update_state
from .labelling import DEFAULT_SAMPLES
from .recipe import DEFAULT_CONFIGS, find_configs, overrides_by_stage, stage_config
from .stages import LabellingStage, Stage, TrainingStage, config_key
from .summary import corpora_table, print_corpora, print_plan

DEFAULT_MAX_TARGET = 4000
_SCORED_SENTENCES = 1000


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
    check_range("samples", samples, 1, 1000)
    check_range("seed", seed, 0, 2**32 - 1)
    folder, recipe = Path(output), find_configs(Path(configs or DEFAULT_CONFIGS), student)
    check_folder(folder)
    changes = overrides_by_stage(recipe, overrides or {})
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
    keys = {name: docs_fingerprint(getattr(corpora, name)) for name in files}

    def config(stage: str, docs: list[Doc], **paths: Path) -> Any:
        places = {"encoder": encoder, "dev": files["dev"], **paths}
        settings = {f"paths.{k}": str(v) for k, v in places.items()}
        return stage_config(
            recipe[stage], stage, {**settings, "system.seed": seed, **changes[stage]}, len(docs)
        )

    training = partial(TrainingStage, gpu_id=gpu_id)
    first = config("teacher", corpora.train, train=files["train"])
    key = config_key(first, keys["train"], encoder_fingerprint(str(encoder)))
    place = Path(cache, f"teacher-{key}") if cache else work / "source-teacher"
    teacher = training("Train the teacher", place, key, first, _meta("source_teacher"))

    paths = {"train": files["train"], "target": files["target"], "teacher": teacher.output}
    second = config("adapt", corpora.target, **paths)
    key = config_key(second, teacher.key, keys["target"])
    adapted = training("Adapt it", folder / "teacher", key, second, _meta(f"{lang}_teacher"))

    place = work / f"labels-{fingerprint(adapted.key, samples, seed)}.zip"
    labels = LabellingStage(
        "Label the target", place, adapted.output, files["target"], samples, seed
    )

    third = config("student", corpora.target, teacher=adapted.output, labels=labels.output)
    key = config_key(third, labels.output.name, keys["dev"], lang)
    finish = partial(_calibrate, dev=corpora.dev[:_SCORED_SENTENCES])
    distilled = training(
        "Train the student", folder / "model", key, third, _meta(lang), finish=finish
    )

    stages: dict[str, Stage] = {
        "teacher": teacher,
        "adapt": adapted,
        "label": labels,
        "student": distilled,
    }
    due = {name: stage for name, stage in stages.items() if not stage.is_finished}
    by_stage = {"teacher": first, "adapt": second, "student": third}
    print_plan(stages, estimate_seconds(by_stage, corpora, samples) if due else {})

    with claimed(folder):
        for name, path in files.items():
            clear_leftovers(path)
            write_docbin(path, getattr(corpora, name))
        for stage in due.values():
            _run(stage)
        for stale in {*work.glob("labels-*.zip")} - {labels.output}:
            stale.unlink()
        scores = _report(folder, distilled.key, corpora, lang)
        update_state(
            folder, source_teacher=os.path.relpath(teacher.output.resolve(), folder.resolve())
        )
    result = TrainResult(
        distilled.output, adapted.output, teacher.output, folder / "report.html", scores
    )
    msg.good(f"The pipeline is in {result.model}, and its report in {result.report}")
    return result


def _as_list(names: Name | Sequence[Name]) -> Sequence[Name]:
    return [names] if isinstance(names, str | Path) else names


def _meta(name: str) -> dict[str, Any]:
    ours = version("spacy-denkd")
    return {"name": pipeline_name(name), "version": ours, "requirements": [f"spacy-denkd>={ours}"]}


def _run(stage: Stage) -> None:
    # Runs that share a cache may reach the same stage together. The second one waits.
    with FileLock(stage.output.with_name(f".{stage.output.name}-lock")):
        if not stage.is_finished:
            msg.divider(stage.title)
            clear_leftovers(stage.output)
            gc.collect()  # a pipeline holds cycles, so the last stage's is still in memory
            stage.run()


def _calibrate(nlp: Language, dev: Sequence[Doc]) -> None:
    student = find_component(nlp, Student)
    try:
        student.temperature = fit_temperature(Scored.by(nlp, dev, "Calibrating"), student.decoding)
    except TooFewEntities:
        msg.warn("The development text has too few entities, so the confidence is not calibrated.")


def _report(folder: Path, key: str, corpora: Corpora, lang: str) -> dict[str, Any]:
    state, path = read_state(folder), folder / "report.html"
    if state.get("report") == key and path.exists():
        return state["scores"]
    msg.divider("Write the report")
    clear_leftovers(path)
    scores = write_training_report(
        path,
        spacy.load(folder / "model"),
        corpora.dev[:_SCORED_SENTENCES],
        corpora.target,
        lang=lang,
        data=corpora_table(corpora),
        notes=corpora.notes,
    )
    update_state(folder, report=key, scores=scores)
    return scores
