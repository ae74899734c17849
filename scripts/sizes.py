from pathlib import Path
from typing import Annotated

import typer

from spacy_denkd.cli.export import export
from spacy_denkd.cli.running import load_pipeline, run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.files import megabytes, write_json
from spacy_denkd.formats import read_records
from spacy_denkd.training.recipe import DEFAULT_CONFIGS, stage_config
from spacy_denkd.training.stages import TrainingStage, config_key, finish
from spacy_denkd.training.store import read_meta


def main(
    run: Annotated[Path, typer.Argument(help="training/LANG, or the output of `denkd train`.")],
    dev: Annotated[Path, typer.Argument(help="A DocBin of the source language.")],
    text: Annotated[str, typer.Argument(help="Raw target text, to trim the vocabulary to.")],
    test: str,
    folder: Annotated[Path, typer.Argument(help="For the pipelines.")],
    output: Path,
    baseline: str = "xx_ent_wiki_sm",
    gold_tokens: bool = False,
    labels: Annotated[Path | None, typer.Option(help="Default: the run's soft labels.")] = None,
) -> None:
    """Make every size of student from a run's teacher, and score each on TEST."""
    load_pipeline(baseline)
    labels = labels or next(run.glob("**/labels*.zip"), None)
    if not labels:
        raise DenkdError(f"{run} holds no finished run. Run the workflow `all` or `prose` first.")
    last = run / "teacher" / "model-last"
    paths = {"teacher": last if last.exists() else run / "teacher", "labels": labels, "dev": dev}
    settings, meta = {f"paths.{name}": str(x) for name, x in paths.items()}, read_meta(labels)
    folder.mkdir(parents=True, exist_ok=True)
    models = {"default": run / "model"}
    for size in ("small", "cnn"):
        path = DEFAULT_CONFIGS / f"student-{size}.cfg"
        config = stage_config(path, "student", settings, meta["docs"])
        stage = TrainingStage(size, folder / size, config_key(config, meta), config, {}, -1, dev)
        finish(stage)
        models[size] = stage.output
    for name, origin, trim_to in (
        ("int8", "default", None),
        ("small-int8", "small", None),
        ("small-int8-trimmed", "small", text),
    ):
        models[name] = folder / name
        export(str(models[origin]), models[name], trim_to=trim_to, force=True)

    results = {}
    for name, model in {**models, "baseline": baseline}.items():
        nlp = load_pipeline(model)
        records = list(read_records(test, nlp))
        found = evaluate(nlp, records, total=len(records), ignore=["MISC"], gold_tokens=gold_tokens)
        assert nlp.path
        results[name] = {"ents_f": found.scores["ents_f"], "mb": megabytes(nlp.path)}
    write_json(output, {"sizes": results, "sentences": meta["docs"]})
    rows = [[name, f"{100 * x['ents_f']:.2f}", str(x["mb"])] for name, x in results.items()]
    print(markdown(["pipeline", "F1", "MB"], rows))


if __name__ == "__main__":
    run_script(main)
