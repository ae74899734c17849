import shutil
from pathlib import Path
from typing import Annotated

import typer

import spacy_denkd
from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.cli.export import export
from spacy_denkd.errors import DenkdError, check_choice
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.support.files import megabytes, write_json

# Each size's int8 exports, and whether their vocabulary is trimmed.
EXPORTS = {
    "default": {"int8": False},
    "mini": {"mini-int8": False, "mini-int8-trimmed": True},
    "cnn": {},
    "small": {"small-int8": False},
}


def main(
    run: Annotated[Path, typer.Argument(help="The output of a default `denkd train`.")],
    test: str,
    folder: Annotated[Path, typer.Argument(help="For the pipelines.")],
    output: Path,
    baseline: str = "xx_ent_wiki_sm",
    only: Annotated[list[str] | None, typer.Option(help="One size. Repeats.")] = None,
) -> None:
    """Repeat a run with each size of student, export them, and score each on TEST."""
    for size in only or ():
        check_choice("--only", size, tuple(EXPORTS))
    load_pipeline(baseline)
    if not (run / "method.cfg").is_file():
        raise DenkdError(f"{run} holds no finished run. Run the workflow `prose` first.")
    if not (copy := folder / "run").exists():
        shutil.copytree(run, copy)
    models = {}
    for size in only or EXPORTS:
        models[size] = run / "model" if size == "default" else folder / size
        if size != "default":
            spacy_denkd.train(output=copy, method=run / "method.cfg", student=f"student-{size}")
            shutil.copytree(copy / "model", models[size], dirs_exist_ok=True)
        texts = [str(x) for x in (copy / "work/more_target.spacy", run / "work/target.spacy")]
        text = next(x for x in texts if Path(x).exists())
        for name, is_trimmed in EXPORTS[size].items():
            models[name] = folder / name
            trim_to = text if is_trimmed else None
            export(str(models[size]), models[name], texts[-1], trim_to, force=True)

    results, reading = {}, Reading.of([], ignore="DATE,MISC")
    for name, model in {**models, "baseline": baseline}.items():
        nlp = load_pipeline(model)
        found = evaluate(nlp, list(read_records(test, nlp, reading)), labels=reading.labels)
        assert nlp.path
        results[name] = {"ents_f": found.scores["ents_f"], "mb": megabytes(nlp.path)}
    write_json(output, {"sizes": results})
    rows = [[name, f"{100 * x['ents_f']:.2f}", str(x["mb"])] for name, x in results.items()]
    print(markdown(["pipeline", "F1", "MB"], rows))


if __name__ == "__main__":
    run_script(main)
