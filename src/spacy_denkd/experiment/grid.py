"""`denkd experiment`: each cell is the chain of `denkd train`, with a score at its end."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import DenkdError, check_choice, check_range
from ..formats.docbin import write_docbin
from ..formats.wikiann import load_wikiann, split_docs
from ..models.devices import ARITHMETICS, arithmetic, use_device
from ..nn.pretrained import load_pretrained
from ..pipeline.tokenizer import blank_pipeline
from ..runs.cluster import connect
from ..runs.folder import check_folder, claimed
from ..runs.plan import keyed_name, plan
from ..runs.recipe import Recipe
from ..runs.released import adopt, adopt_released
from ..runs.scheduling import run_here, run_on
from ..stages.base import Stage, StoredCorpus
from ..support.fingerprints import docs_fingerprint, fingerprint
from .measuring import InspectionStage, ScoringStage
from .results import Cell, Results

SOURCE = "en"
_REMEDY = "Give a folder that holds WikiANN with --wikiann."


def experiment(
    langs: Sequence[str],
    recipes: Sequence[Recipe],
    output: Path,
    *,
    wikiann: str,
    split: str,
    max_target: int,
    cache: Path | None,
    ray: str | None,
    ray_cpus: int,
) -> dict[str, Any]:
    """Run the recipes, one for each seed and method. Returns what results.json holds."""
    check_range("max_target", max_target, 0)
    check_choice("split", split, ("test", "validation"))
    first, seeds = recipes[0], len({recipe.options.seed for recipe in recipes})
    methods = [x.method.name for x in recipes if x.options == first.options]
    if len(set(methods)) < len(methods):
        raise DenkdError(f"Two methods have the same name: {', '.join(methods)}. Rename one.")
    check_folder(output, "experiment")
    if not ray:
        use_device(first.options.gpu_id)
    splits = {lang: load_wikiann(wikiann, lang, _REMEDY) for lang in (SOURCE, *langs)}
    load_pretrained(first.encoder)
    settings = {"langs": list(langs), "methods": methods, "seeds": seeds, "split": split}
    settings.update(encoder=first.encoder, max_target=max_target, samples=first.options.samples)
    settings["overrides"] = {recipe.method.name: recipe.overrides for recipe in recipes}
    work = (cache or output / "work").resolve()

    with ExitStack() as stack:
        cluster = stack.enter_context(connect(ray, ray_cpus, first.options.gpu_id)) if ray else None
        stack.enter_context(claimed(output, "experiment"))
        source = _corpus(splits[SOURCE]["train"], work)
        dev = _corpus(splits[SOURCE]["validation"], work)
        cells: dict[Cell, Stage] = {}
        for lang in langs:
            target = _corpus(splits[lang]["train"], work, with_tags=False, limit=max_target)
            corpora = {"source": source, "dev": dev, "target": target}
            gold = _corpus(splits[lang][split], work)
            for recipe in recipes:
                cells |= _cells_from_any_machine(recipe, lang, corpora, gold, work)
        due = {cell: stage for cell, stage in cells.items() if not stage.is_finished}
        results = Results(output, settings, {cell: x.output for cell, x in cells.items()})
        written = results.write()
        ends = run_on(cluster, due) if cluster else run_here(due)
        for ended, (cell, fault) in enumerate(ends, 1 + len(cells) - len(due)):
            written = results.add(cell, fault)
            print(f"{'Failed' if fault else 'Finished'} {ended} of {len(cells)}: {cell}")
    return written


def _corpus(split: Any, work: Path, *, with_tags: bool = True, limit: int = 0) -> StoredCorpus:
    """Its size is left out, so that the configs' steps hold for every language."""
    docs = list(islice(split_docs(split, blank_pipeline(), with_tags=with_tags), limit or None))
    key = docs_fingerprint(docs)
    path = work / f"corpus-{key}.spacy"
    if not path.exists():
        write_docbin(path, docs)
    return StoredCorpus(path, key)


def _cells_from_any_machine(
    recipe: Recipe, lang: str, corpora: Mapping[str, StoredCorpus], gold: StoredCorpus, work: Path
) -> dict[Cell, Stage]:
    """A long grid moves between machines. A score says where it was made, so it is kept."""
    cells = _cells(recipe, lang, corpora, gold, work)
    ours = arithmetic(recipe.options.gpu_id)
    for other in (x for x in ARITHMETICS if x != ours):
        if all(stage.is_finished for stage in cells.values()):
            break
        theirs = replace(recipe, options=replace(recipe.options, arithmetic=other))
        for cell, stage in _cells(theirs, lang, corpora, gold, work).items():
            if stage.is_finished and not cells[cell].is_finished:
                cells[cell] = stage
    return cells


def _cells(
    recipe: Recipe, lang: str, corpora: Mapping[str, StoredCorpus], gold: StoredCorpus, work: Path
) -> dict[Cell, Stage]:
    """The stage that scores the recipe's model and, for DenKD, one that looks at its teacher."""

    def place(name: str, stage: Stage) -> Path:
        return work / keyed_name(name, stage)

    def measuring(name: str, stage: Stage, **needs: Stage | StoredCorpus) -> Stage:
        stage.bind({**needs, "gold": gold}, recipe.options)
        stage.output = place(name, stage)
        return stage

    # With no language in its name, a model that saw no target text serves them all.
    planned = plan(recipe, corpora, lang="xx", place=place)
    cell = Cell(lang, recipe.method.name, recipe.options.seed)
    look = cell._replace(seed=None)
    scoring = ScoringStage(f"Score {cell}", {}, planned.roles.get("source_teacher"))
    cells = {cell: measuring("score", scoring, model=planned.model)}
    if (cell.method, cell.seed) == ("denkd", 0) and "teacher" in planned.roles:
        teachers = {role: x for role, x in planned.roles.items() if role != "model"}
        stage = InspectionStage(f"Inspect {look}", {})
        cells[look] = measuring("inspection", stage, **teachers, source=corpora["dev"])

    if keys := adopt_released(planned, recipe, "xx"):
        adopt(cells[cell], "score", fingerprint(keys["calibrate"], gold.key))
        if look in cells:
            inputs = (keys["adapt"], corpora["dev"].key, gold.key, recipe.options.samples)
            adopt(cells[look], "inspection", fingerprint(*inputs))
    return cells
