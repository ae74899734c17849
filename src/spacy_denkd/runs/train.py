"""`denkd train`: options fill in a method, and its stages run in the user's folder."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..corpora.preparation import Name
from ..corpora.sources import user_cache
from ..errors import DenkdError, check_choice
from ..evaluation.comparison import machine
from ..formats.docbin import write_docbin
from ..formats.reading import Several, listed
from ..models.devices import use_device
from ..stages.training import TrainingStage
from ..support.files import megabytes, replacing, write_text
from .checks import blind_teachers, check_encoders, check_memory, warn_of
from .configuring import check_read, configure
from .driver import Plan, keyed, plan
from .estimate import estimate_seconds
from .folder import check_folder, claimed, record_outputs
from .inputs import Files, read_corpora, stored
from .methods import Method, load_method, upstream
from .reporting import report
from .summary import print_corpora, print_ending, print_plan

Names = Name | Sequence[Name] | None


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
    lang: str | None = None,
    output: Name | None = None,
    *,
    method: Name | None = None,
    dev: Names = None,
    gold: Names = None,
    names: Names = None,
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
    if isinstance(corpus, Mapping):
        inputs |= corpus
    for pair in () if isinstance(corpus, Mapping) else listed(corpus):
        name, _, input = pair.partition("=")
        inputs[name] = [*_as_list(inputs.get(name)), input]
    first, *others = _as_list(encoder) or [""]

    def filled(name: str) -> Method:
        chosen = load_method(name).with_settings(lang=lang, encoder=first or None, **settings)
        if source or settings.get("source_model"):  # the default one goes with the default source
            chosen = chosen.with_inputs("dev", [])
        for part, given in inputs.items():
            if _as_list(given):
                chosen = chosen.with_inputs(part, _as_list(given))
                chosen = chosen.with_option(part) if part in ("gold", "names") else chosen
        chosen = chosen.with_student_on_first_encoder() if first else chosen
        return chosen.with_teachers(others) if others else chosen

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
    run, other = configure(method), for_titles and configure(for_titles)
    check_read([run, other] if other else [run])  # before the reading, for a quick word
    check_choice("--until", until or method.outputs["model"], tuple(method.blocks))
    if not method.settings.lang:
        raise DenkdError("Training needs the target's language. Give --lang, such as --lang sw.")
    if until and until not in run.stages:
        print(f"Skipping '{until}': no later stage reads it")
        return TrainResult(folder, None, None, folder / "report.html", {})
    check_folder(folder)
    use_device(gpu_id)
    work, shared = folder / "work", Path(cache or user_cache()).resolve()
    wanted = [run.stages[x] for x in upstream(run.stages, [until or method.outputs["model"]])]
    files: Files = {}
    corpora = read_corpora(method, wanted, work, shared, files)
    if other and until not in (None, *other.stages):
        other = None
    if other and corpora.is_prose:
        print("The source is running text, so the method is prose.")
    elif other:
        print("Nearly every source sentence has a name, as titles do, so the method is denkd.")
        run, method = other, other.method
    check_read([run])
    if blind := blind_teachers(run, corpora):
        # Not the method itself: for another text, its method.cfg should weigh them again.
        run = configure(method.without(blind))
    given = stored(corpora, run.stages.values(), work, files)
    places = {"teacher": folder / "teacher", "model": folder / "model"}
    planned = plan(run, given, work, until=until, cache=shared, places=places, gpu_id=gpu_id)
    model = planned.roles.get("model")
    if model and not model.is_finished:  # it gets its place when it has passed the checks
        model.output = keyed(work, method.outputs["model"], model)
    if due := planned.due:
        print_corpora(corpora)
        warn_of(corpora)
        check_encoders(due, corpora)
        check_memory(due, gpu_id)
        print_plan(planned.stages.values(), due, estimate_seconds(due, files, corpora.labelled))
    else:
        print(f"Skipping '{until or method.name}': nothing changed")

    with claimed(folder):
        for path, held in files.items():
            write_text(path, held.decode()) if isinstance(held, bytes) else write_docbin(path, held)
        _write_configs(planned, work)
        seconds, scores = planned.run(), {}
        _write_configs(planned, work)  # with the encoder that was chosen
        if model:
            scores = report(folder, planned, corpora, method.settings.lang)
            _promote(planned, folder)
            write_text(folder / "method.cfg", method.to_str())
        if model and shared != work.resolve():
            _remove_stale(work, planned)
        outputs = {role: stage.output for role, stage in planned.roles.items()}
        record_outputs(folder, outputs, seconds, machine() | {"gpu_id": gpu_id})
    if due or model:
        print(f"The cache in {shared} holds {megabytes(shared):,} MB of sources and teachers.")
    if model:
        print_ending(method, folder, corpora.raw)
    teachers = outputs.get("teacher"), outputs.get("source_teacher")
    return TrainResult(planned.last.output, *teachers, folder / "report.html", scores)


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
    for name, stage in planned.stages.items():
        for path in set(work.glob(f"{name}-{'?' * len(stage.key)}{stage.suffix}")) - outputs:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def _as_list(names: Names) -> list[str]:
    return [str(x) for x in ([names] if isinstance(names, str | Path) else names or []) if x]
