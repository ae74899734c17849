"""`denkd experiment`: each cell is the chain of `denkd train`, with a score at its end."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

from ..cluster import connect
from ..devices import use_device
from ..errors import DenkdError, check_choice, check_range
from ..formats.docbin import write_docbin
from ..formats.wikiann import load_wikiann, split_docs
from ..nn.pretrained import load_pretrained
from ..pipeline.tokenizer import blank_pipeline
from ..training.fingerprints import docs_fingerprint, fingerprint
from ..training.folder import check_folder, claimed
from ..training.plan import Corpus, plan
from ..training.recipe import Recipe
from ..training.stages import Stage, TrainingStage
from .measuring import InspectionStage, ScoringStage
from .results import Cell, write_results
from .running import run_here, run_on

SOURCE = "en"
_REMEDY = "Give a folder that holds WikiANN with --wikiann."


def experiment(
    langs: Sequence[str],
    recipes: Sequence[Recipe],
    output: Path,
    *,
    seeds: int,
    wikiann: str,
    split: str,
    max_target: int,
    cache: Path | None,
    ray: str | None,
    ray_cpus: int,
) -> dict[str, Any]:
    """Run each method's recipe on each language and seed. Returns what results.json holds."""
    check_range("seeds", seeds, 1, 100)
    check_range("max_target", max_target, 0)
    check_choice("split", split, ("test", "validation"))
    methods, first = [recipe.method.name for recipe in recipes], recipes[0]
    if len(set(methods)) < len(methods):
        raise DenkdError(f"Two methods have the same name: {', '.join(methods)}. Rename one.")
    check_folder(output, "experiment")
    if not ray:
        use_device(first.gpu_id)
    splits = {lang: load_wikiann(wikiann, lang, _REMEDY) for lang in (SOURCE, *langs)}
    load_pretrained(first.encoder)
    settings = {"langs": list(langs), "methods": methods, "seeds": seeds, "split": split}
    settings.update(encoder=first.encoder, max_target=max_target, samples=first.samples)
    settings["overrides"] = {recipe.method.name: recipe.overrides for recipe in recipes}
    work = (cache or output / "work").resolve()

    with ExitStack() as stack:
        cluster = stack.enter_context(connect(ray, ray_cpus, first.gpu_id)) if ray else None
        stack.enter_context(claimed(output, "experiment"))
        source = [_corpus(splits[SOURCE][name], work) for name in ("train", "validation")]
        chains: dict[Cell, list[Stage]] = {}
        for lang in langs:
            target = _corpus(splits[lang]["train"], work, with_tags=False, limit=max_target)
            corpora = (*source, target, _corpus(splits[lang][split], work))
            for seed in range(seeds):
                for recipe in recipes:
                    placed = _on_any_node(recipe) if cluster else recipe
                    chains |= _chains(replace(placed, seed=seed), lang, corpora, work)
        files = {cell: chain[-1].output for cell, chain in chains.items()}
        due = {cell: chain for cell, chain in chains.items() if not chain[-1].is_finished}
        faults: dict[Cell, str] = {}
        results = write_results(output, settings, files, faults)
        ends = run_on(cluster, due) if cluster else run_here(due)
        for ended, (cell, fault) in enumerate(ends, 1 + len(chains) - len(due)):
            if fault:
                faults[cell] = fault
            results = write_results(output, settings, files, faults)
            print(f"{'Failed' if fault else 'Finished'} {ended} of {len(chains)}: {cell}")
    return results


def _on_any_node(recipe: Recipe) -> Recipe:
    """A worker has another working folder, and sees the GPU that Ray gave it as the first."""
    encoder = Path(recipe.encoder).resolve() if Path(recipe.encoder).is_dir() else recipe.encoder
    return replace(recipe, encoder=str(encoder), gpu_id=min(recipe.gpu_id, 0))


def _corpus(split: Any, work: Path, *, with_tags: bool = True, limit: int = 0) -> Corpus:
    """Its size is left out, so that the configs' steps hold for every language."""
    docs = list(islice(split_docs(split, blank_pipeline(), with_tags=with_tags), limit or None))
    key = docs_fingerprint(docs)
    path = work / f"corpus-{key}.spacy"
    if not path.exists():
        write_docbin(path, docs)
    return Corpus(path, key)


def _chains(
    recipe: Recipe, lang: str, corpora: Sequence[Corpus], work: Path
) -> Mapping[Cell, list[Stage]]:
    def place(stage: str, key: str) -> Path:
        return work / f"{stage}-{key}{'.zip' * (stage == 'label')}"

    train, dev, target, gold = corpora
    # With no language in its name, a model that saw no target text serves them all.
    # With the plain pass, one file of labels serves every method that has the same teacher.
    stages = plan(recipe, train, dev, target, lang="xx", place=place, plain=True)
    teacher, adapted, model = (
        cast(TrainingStage, stages[x]) for x in ("teacher", "adapt", "student")
    )
    cell = Cell(lang, recipe.method.name, recipe.seed)
    path = work / f"score-{fingerprint(model.key, gold.key)}.json"
    scoring = ScoringStage(f"Score {cell}", path, model.output, gold.path, recipe.gpu_id)
    chains: dict[Cell, list[Stage]] = {cell: [*stages.values(), scoring]}
    if (cell.method, cell.seed) == ("denkd", 0):
        cell = cell._replace(seed=None)
        path = (
            work / f"inspection-{fingerprint(adapted.key, dev.key, gold.key, recipe.samples)}.json"
        )
        inputs = (
            teacher.output,
            adapted.output,
            dev.path,
            gold.path,
            recipe.samples,
            recipe.gpu_id,
        )
        chains[cell] = [teacher, adapted, InspectionStage(f"Inspect {cell}", path, *inputs)]
    return chains
