"""`denkd experiment`: each cell is the chain of `denkd train`, with a score at its end."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import DenkdError, check_choice
from ..formats.docbin import write_docbin
from ..formats.wikiann import load_wikiann, split_docs
from ..models.devices import ARITHMETICS, arithmetic, use_device
from ..models.encoder import ARCHITECTURES
from ..nn.pretrained import load_pretrained
from ..pipeline.tokenizer import blank_pipeline
from ..runs.cluster import connect
from ..runs.configuring import Configured, check_read, configure
from ..runs.driver import keyed, plan
from ..runs.folder import check_folder, claimed
from ..runs.methods import Method
from ..runs.scheduling import run_here, run_on
from ..stages.base import Stage, Stored
from ..stages.training import TrainingStage
from ..support.fingerprints import docs_fingerprint
from .measuring import InspectionStage, ScoringStage
from .migration import take_over_scores
from .results import Cell, Results

SOURCE = "en"
_REMEDY = "Give a folder that holds WikiANN with --wikiann."


def experiment(
    langs: Sequence[str],
    methods: Sequence[Method],
    output: Path,
    *,
    seeds: int,
    wikiann: str,
    split: str,
    cache: Path | None,
    ray: str | None,
    ray_cpus: int,
    gpu_id: int,
) -> dict[str, Any]:
    """Run each method with each seed. Returns what results.json holds."""
    check_choice("split", split, ("test", "validation"))
    names, first = [method.name for method in methods], methods[0].settings
    if len(set(names)) < len(names):
        raise DenkdError(f"Two methods have the same name: {', '.join(names)}. Rename one.")
    runs = [configure(x.with_settings(seed=seed)) for seed in range(seeds) for x in methods]
    check_read(runs)
    for stage in (x for run in runs for x in run.stages.values() if isinstance(x, TrainingStage)):
        _read_token_by_token(stage)
    check_folder(output, "experiment")
    if not ray:
        use_device(gpu_id)
    splits = {lang: load_wikiann(wikiann, lang, _REMEDY) for lang in (SOURCE, *langs)}
    load_pretrained(first.encoders[0])
    settings = {"langs": list(langs), "methods": names, "seeds": seeds, "split": split}
    for name in ("encoder", "max_target", "samples", "overrides"):
        settings[name] = getattr(first, name)
    work = (cache or output / "work").resolve()

    with ExitStack() as stack:
        cluster = stack.enter_context(connect(ray, ray_cpus, gpu_id)) if ray else None
        gpu_id = min(gpu_id, 0) if ray else gpu_id  # a worker sees its own GPU as the first
        stack.enter_context(claimed(output, "experiment"))
        given = {"source": _corpus(splits[SOURCE]["train"], work)}
        given["dev"] = _corpus(splits[SOURCE]["validation"], work)
        cells: dict[Cell, Stage] = {}
        for lang in langs:
            given["target"] = _corpus(splits[lang]["train"], work, False, first.max_target)
            gold = _corpus(splits[lang][split], work)
            for run in runs:
                cells |= _cells_from_any_machine(run, lang, given, gold, work, gpu_id)
        take_over_scores(output, work, settings, methods, cells)
        due = {cell: stage for cell, stage in cells.items() if not stage.is_finished}
        results = Results(output, settings, {cell: x.output for cell, x in cells.items()})
        written = results.write()
        ends = run_on(cluster, due) if cluster else run_here(due)
        for ended, (cell, fault) in enumerate(ends, 1 + len(cells) - len(due)):
            written = results.add(cell, fault)
            print(f"{'Failed' if fault else 'Finished'} {ended} of {len(cells)}: {cell}")
    return written


def _read_token_by_token(stage: TrainingStage) -> None:
    """The benchmark gives the tokens, and the paper encodes each alone. Version 1 does that."""
    stage.config["nlp"]["tokenizer"] = {"@tokenizers": "spacy-denkd.Tokenizer.v1"}
    for component in stage.config["components"].values():
        encoder = component.get("model", {}).get("tok2vec", {})
        if encoder.get("@architectures") in ARCHITECTURES:
            encoder["@architectures"] = ARCHITECTURES[0]


def _corpus(split: Any, work: Path, with_tags: bool = True, limit: int = 0) -> Stored:
    """Its size is left out, so that the configs' steps hold for every language."""
    docs = list(islice(split_docs(split, blank_pipeline(), with_tags=with_tags), limit or None))
    key = docs_fingerprint(docs)
    path = work / f"corpus-{key}.spacy"
    if not path.exists():
        write_docbin(path, docs)
    return Stored(path, key)


def _cells_from_any_machine(
    run: Configured, lang: str, given: Mapping[str, Stored], gold: Stored, work: Path, gpu_id: int
) -> dict[Cell, Stage]:
    """A long grid moves between machines. A score says where it was made, so it is kept."""
    cells: dict[Cell, Stage] = {}
    for kind in dict.fromkeys([arithmetic(gpu_id), *ARITHMETICS]):
        # With the plain pass, one file of labels serves every method that has the same teacher.
        roles = plan(run, given, work, gpu_id=gpu_id, plain=True, arithmetic=kind).roles
        cell = Cell(lang, run.method.name, run.method.settings.seed)
        scoring = ScoringStage(f"Score {cell}", {}, roles.get("source_teacher"))
        model = roles.pop("model")
        measures: list[Any] = [(cell, "score", scoring, {"model": model})]
        if (cell.method, cell.seed) == ("denkd", 0) and "teacher" in roles:
            look = cell._replace(seed=None)
            needs = {**roles, "source": given["dev"]}
            measures.append((look, "inspection", InspectionStage(f"Inspect {look}", {}), needs))
        for cell, name, stage, needs in measures:
            stage.bind({**needs, "gold": gold}, model.options)
            stage.output = keyed(work, name, stage)
            if cell not in cells or (stage.is_finished and not cells[cell].is_finished):
                cells[cell] = stage
        if all(stage.is_finished for stage in cells.values()):
            break
    return cells
