from pathlib import Path
from typing import Annotated

import typer
from rerun import run_stages

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.cli.export import export
from spacy_denkd.corpora.store import read_meta
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.support.files import megabytes, write_json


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
    teacher, meta = last if last.exists() else run / "teacher", read_meta(labels)
    given = {"adapt": teacher, "labels": labels, "dev": dev}
    models = {"default": run / "model"}
    for size in ("small", "cnn"):
        outputs = {"student": folder / f"{size}-uncalibrated", "calibrate": folder / size}
        run_stages(outputs, given, meta["docs"], "denkd", student=f"student-{size}")
        models[size] = folder / size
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
        reading = Reading.of([test], ignore="MISC")
        records = list(read_records(test, nlp, reading))
        found = evaluate(nlp, records, labels=reading.labels, gold_tokens=gold_tokens)
        assert nlp.path
        results[name] = {"ents_f": found.scores["ents_f"], "mb": megabytes(nlp.path)}
    write_json(output, {"sizes": results, "sentences": meta["docs"]})
    rows = [[name, f"{100 * x['ents_f']:.2f}", str(x["mb"])] for name, x in results.items()]
    print(markdown(["pipeline", "F1", "MB"], rows))


if __name__ == "__main__":
    run_script(main)
