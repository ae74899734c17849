"""`denkd train`: every stage, from a user's files to a calibrated student."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from wasabi import msg

from ..annotation.stand_in import label_with
from ..corpora.preparation import Corpora, Inputs, Name, prepare
from ..errors import DenkdError, check_range
from ..formats.docbin import read_docbin, write_docbin
from ..formats.reading import Reading, Several
from ..models.devices import use_device
from ..models.encoder import DEFAULT_ENCODER
from ..pipeline.tokenizer import blank_pipeline
from ..stages.base import DEFAULT_SAMPLES, Options, Stage, StoredCorpus
from ..stages.training import TrainingStage
from ..support.files import replacing
from ..support.fingerprints import docs_fingerprint, files_fingerprint, fingerprint
from .checks import check_encoder, warn_of
from .estimate import estimate_seconds
from .folder import check_folder, claimed, is_from_first_release, record_outputs
from .plan import Plan, in_order, keyed_name, plan
from .recipe import STUDENT, load_recipe
from .released import adopt_released
from .reporting import report
from .summary import print_corpora, print_plan

DEFAULT_MAX_TARGET = 4000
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
    gold: Name | Sequence[Name] | None = None,
    names: Name | None = None,
    source_model: Name | None = None,
    encoder: Name | Sequence[Name] = DEFAULT_ENCODER,
    method: str | None = None,
    configs: Name | None = None,
    student: str = STUDENT,
    overrides: Mapping[str, Any] | None = None,
    max_target: int = DEFAULT_MAX_TARGET,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    as_given: bool = False,
    cache: Name | None = None,
    map: Several | Mapping[str, str] = None,
    ignore: Several = None,
    text_column: Several = None,
    input_format: Several = None,
    join_lines: bool = False,
    encoding: Several = None,
    gpu_id: int = -1,
) -> TrainResult:
    """Train a recogniser for `lang` from labelled `source` text and raw `target` text.

    A call redoes only the stages that are unfinished in `output`, or whose inputs have
    changed. docs/your-data.md explains the settings.
    """
    if not re.fullmatch(r"[A-Za-z]+([-_][A-Za-z0-9]+)*", lang):
        raise DenkdError(f'"{lang}" is not a language code. Codes look like es or zh-yue.')
    check_range("max_target", max_target, 0)
    inputs = Inputs(_as_list(source), _as_list(target), dev, _as_list(gold), names)
    reading = Reading.of(inputs.all, encoding, input_format, text_column, join_lines, map, ignore)
    first, *others = _as_list(encoder) or [DEFAULT_ENCODER]
    recipe_of = partial(
        load_recipe,
        options=Options(samples, seed, gpu_id),
        encoder=first,
        other_encoders=others,
        additions=[name for name, given in {"gold": gold, "names": names}.items() if given],
        configs=configs,
        student=student,
        overrides=overrides,
    )
    folder = Path(output)
    is_open = not (method or configs or is_from_first_release(folder))
    # Before the reading, for a quick word on a bad setting.
    recipe = recipe_of("prose" if is_open else method or "denkd")
    check_folder(folder)
    use_device(gpu_id)
    files: dict[Path, Sequence[Doc]] = {}  # to write once the folder is ours

    def label_source(docs: list[Doc]) -> list[Doc]:
        key = fingerprint(files_fingerprint(str(source_model)), docs_fingerprint(docs))
        if (path := folder / "work" / f"model-labelled-{key}.spacy").exists():
            return list(read_docbin(path, docs[0].vocab))
        labelled = label_with(str(source_model), docs)
        files[path] = [doc.copy() for doc in labelled]  # as they are before --map
        return labelled

    corpora = prepare(
        inputs,
        blank_pipeline(lang),
        reading,
        lang=lang,
        max_target=max_target,
        seed=seed,
        as_given=as_given,
        label_source=label_source if source_model else None,
    )
    print_corpora(corpora)
    warn_of(corpora)
    if is_open and corpora.is_prose:
        print("The source is running text, so the method is prose.")
    elif is_open:
        print("Nearly every source sentence has a name, as titles do, so the method is denkd.")
        recipe = recipe_of("denkd")
    stored = {}
    for name, (file, docs) in _parts(corpora).items():
        size = None if as_given and "gold" not in name else len(docs)
        stored[name] = StoredCorpus(folder / "work" / file, docs_fingerprint(docs), size)
        files[stored[name].output] = docs
    roles = {name: role for role, name in recipe.method.outputs.items()}

    def place(name: str, stage: Stage) -> Path:
        if cache and roles.get(recipe.method.origin(name)) == "source_teacher":
            return Path(cache, keyed_name(name, stage))
        return folder / _ROLE_FOLDERS.get(roles.get(name, ""), f"work/{keyed_name(name, stage)}")

    planned = plan(recipe, stored, lang=lang, place=place)
    adopt_released(planned, recipe, lang)
    due = in_order(planned.roles.values(), only_due=True)
    training = (stage for stage in due if isinstance(stage, TrainingStage))
    for name in dict.fromkeys(block["name"] for stage in training for block in stage.encoders):
        check_encoder(name, corpora)
    print_plan(planned.used, due, estimate_seconds(due, files, corpora.train))

    outputs = {role: stage.output for role, stage in planned.roles.items()}
    with claimed(folder):
        for path, docs in files.items():
            write_docbin(path, docs)
        for stage in due:
            if stage is planned.model:
                _keep(stage.output, folder / "previous-model")
            stage.finish()
        if not (cache and Path(cache).resolve() == (folder / "work").resolve()):
            _remove_stale(folder / "work", planned)
        record_outputs(folder, outputs)
        scores = report(folder, planned, corpora, lang)
    teachers = outputs.get("teacher"), outputs.get("source_teacher")
    result = TrainResult(outputs["model"], *teachers, folder / "report.html", scores)
    msg.good(f"The pipeline is in {result.model}, and its report in {result.report}")
    return result


def _parts(corpora: Corpora) -> dict[str, tuple[str, Sequence[Doc]]]:
    """The corpora by the names that a method gives them, each with its file."""
    parts = {
        "source": ("train.spacy", corpora.train),
        "dev": ("dev.spacy", corpora.dev),
        "target": ("target.spacy", corpora.target),
        "gold": ("gold.spacy", corpora.gold),
        "most_gold": ("most-gold.spacy", corpora.gold_part(held_out=False)),
        "names": ("names.spacy", corpora.names),
    }
    return {name: part for name, part in parts.items() if part[1]}


def _keep(model: Path, previous: Path) -> None:
    """A copy, so that the model stays in its place if the new one fails."""
    if model.exists():
        with replacing(previous) as temporary:
            shutil.copytree(model, temporary)


def _remove_stale(work: Path, planned: Plan) -> None:
    """Remove what the same stages made from other settings or data."""
    for name, stage in planned.stages.items():
        for path in work.glob(f"{name}-{'?' * len(stage.key)}{stage.suffix}"):
            if path != stage.output and path.is_dir():
                shutil.rmtree(path)
            elif path != stage.output:
                path.unlink()


def _as_list(names: Name | Sequence[Name] | None) -> Sequence[Name]:
    return [names] if isinstance(names, str | Path) else names or []
