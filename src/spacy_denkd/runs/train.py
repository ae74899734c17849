"""`denkd train`: options fill in a method, and its stages run in the user's folder."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..corpora.sources import user_cache
from ..errors import DenkdError, check_choice
from ..evaluation.comparison import machine
from ..formats.docbin import write_docbin
from ..formats.reading import Several
from ..models.devices import use_device
from ..stages.labelling import LabellingStage
from ..stages.training import TrainingStage
from ..support.files import megabytes, replacing, write_text
from .checks import check_encoders, check_memory, warn_of
from .configuring import check_read
from .driver import Plan, keyed, plan
from .estimate import estimate_seconds
from .filling import Filling, Name, Names
from .fitting import depends_on_target, fit, sketch
from .folder import check_folder, claimed, record_outputs
from .inputs import Files, read_corpora, stored
from .methods import Method, upstream
from .reporting import describe, report
from .summary import print_corpora, print_ending, print_plan


@dataclass(frozen=True)
class TrainResult:
    model: Path  # the student, or the output of the stage `until`
    teacher: Path | None  # None, if the method has none
    source_teacher: Path | None  # the teacher before it adapted
    report: Path
    scores: dict[str, Any]  # the student's, on the development sentences


def train(
    source: Names = None,
    target: Names = None,
    lang: Several = None,
    output: Name | None = None,
    *,
    method: Name | None = None,
    dev: Names = None,
    gold: Names = None,
    names: Names = None,
    no_sources: bool = False,
    corpus: Several | Mapping[str, Names] = None,
    encoder: Names = None,
    until: str | None = None,
    cache: Name | None = None,
    gpu_id: int = -1,
    **settings: Any,
) -> TrainResult:
    """Train a recogniser for `lang` from raw `target` text, and from `source` or the default one.

    `settings` are the other options of `denkd train`, which docs/your-data.md explains. A call
    redoes only the stages that are unfinished in `output`, or whose inputs have changed.
    """
    if output is None:
        raise DenkdError("Training needs an output folder.")
    inputs = {"source": source, "target": target, "dev": dev, "gold": gold, "names": names}
    filled = Filling(inputs, corpus, encoder, no_sources, settings | {"lang": lang})
    usual = "denkd" if settings.get("configs") else "prose"
    # A source of titles needs another method, and only reading it tells.
    for_titles = filled("denkd") if source and not method and usual == "prose" else None
    return run_method(filled(str(method or usual)), Path(output), until, cache, gpu_id, for_titles)


def run_method(
    method: Method,
    folder: Path,
    until: str | None = None,
    cache: Name | None = None,
    gpu_id: int = -1,
    for_titles: Method | None = None,
) -> TrainResult:
    run, other = sketch(method), for_titles and sketch(for_titles)
    check_read([run, other] if other else [run])  # before the reading, for a quick word
    check_choice("--until", until or method.outputs["model"], tuple(run.method.blocks))
    if not method.settings.langs and not method.settings.lang_column:
        raise DenkdError("Training needs the target's language. Give --lang, such as --lang sw.")
    if until and until not in run.stages:
        return _skipped(folder, until)
    check_folder(folder)
    use_device(gpu_id)
    work, shared = folder / "work", Path(cache or user_cache()).resolve()
    wanted = [run.stages[x] for x in upstream(run.stages, [until or method.outputs["model"]])]
    files: Files = {}
    corpora = read_corpora(
        method, wanted, work, shared, files, target=depends_on_target(method, until)
    )
    if other and until not in (None, *other.stages):
        other = None
    if other and corpora.is_prose:
        print("The source is running text, so the method is prose.")
    elif other and for_titles:
        print("Nearly every source sentence has a name, as titles do, so the method is denkd.")
        run, method = other, for_titles
    check_read([run])
    # Not the method itself: for another text, its method.cfg should choose again.
    run = fit(run, method, corpora, work, files)
    # With several languages, a stage may have become one for each.
    parts = [x for x in run.stages if until in run.method.originals(x)]
    if until and not (parts := [until] if until in run.stages else parts):
        return _skipped(folder, until)
    given = stored(corpora, run.stages.values(), work, files)
    places = {"teacher": folder / "teacher", "model": folder / "model"}
    planned = plan(run, given, work, until=parts, cache=shared, places=places, gpu_id=gpu_id)
    model = planned.roles.get("model")
    if model and not model.is_finished:  # it gets its place when it has passed the checks
        model.output = keyed(work, method.outputs["model"], model)
    if due := planned.due:
        print_corpora(corpora)
        warn_of(corpora)
        check_encoders(due, corpora)
        check_memory(due, gpu_id)
        print_plan(planned.stages.values(), due, estimate_seconds(due, files))
    else:
        print(f"Skipping '{until or method.name}': nothing changed")

    with claimed(folder):
        for path, held in files.items():
            write_text(path, held.decode()) if isinstance(held, bytes) else write_docbin(path, held)
        _write_configs(planned, work)
        seconds, scores = planned.run(), {}
        if model:
            scores = report(folder, planned, corpora)
            describe(planned, corpora, method.settings.outside_models, scores)
            _promote(planned, folder)
            write_text(folder / "method.cfg", method.to_str())
        if model and shared != work.resolve():
            _remove_stale(work, planned)
        outputs = {role: stage.output for role, stage in planned.roles.items()}
        record_outputs(folder, outputs, seconds, machine() | {"gpu_id": gpu_id})
    if due or model:
        print(f"The cache in {shared} holds {megabytes(shared):,} MB of sources and teachers.")
    if model:
        print_ending(method, folder, corpora)
    teachers = outputs.get("teacher"), outputs.get("source_teacher")
    return TrainResult(planned.last.output, *teachers, folder / "report.html", scores)


def _skipped(folder: Path, stage: str) -> TrainResult:
    print(f"Skipping '{stage}': no later stage reads it")
    return TrainResult(folder, None, None, folder / "report.html", {})


def _write_configs(planned: Plan, work: Path) -> None:
    """For `spacy train`."""
    for name, stage in planned.stages.items():
        if isinstance(stage, TrainingStage):
            write_text(work / f"{name}.cfg", stage.whole_config.to_str(interpolate=False))


def _promote(planned: Plan, folder: Path) -> None:
    stage, model = planned.roles["model"], folder / "model"
    if stage.output != model:
        if model.exists():
            with replacing(folder / "previous-model") as temporary:
                shutil.copytree(model, temporary)
        with replacing(model) as temporary:
            stage.output.rename(temporary)
        stage.output = model


def _remove_stale(work: Path, planned: Plan) -> None:
    """Remove what the same stages made from other settings or data."""
    outputs = {stage.output for stage in planned.stages.values()}
    polls = (x for x in planned.stages.values() if isinstance(x, LabellingStage))
    for path in set(work.glob("votes/*.zip")) - {x.vote_of(y) for x in polls for y in x.models}:
        path.unlink()
    for name, stage in planned.stages.items():
        for path in set(work.glob(f"{name}-{'?' * len(stage.key)}{stage.suffix}")) - outputs:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
