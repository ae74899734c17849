from pathlib import Path
from typing import Annotated

import typer
from spacy.util import load_config

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.cli.export import export
from spacy_denkd.corpora.store import read_meta
from spacy_denkd.errors import DenkdError, check_choice
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.runs.configuring import configure
from spacy_denkd.runs.driver import plan
from spacy_denkd.runs.methods import load_method
from spacy_denkd.stages.base import Stored
from spacy_denkd.support.files import megabytes, write_json
from spacy_denkd.support.fingerprints import files_fingerprint

# Each size's int8 exports, and whether their vocabulary is trimmed.
EXPORTS = {
    "default": {"int8": False},
    "small": {"small-int8": False},
    "mini": {"mini-int8": False, "mini-int8-trimmed": True},
    "cnn": {},
}


def main(
    run: Annotated[Path, typer.Argument(help="training/LANG, or the output of `denkd train`.")],
    dev: Annotated[Path, typer.Argument(help="A DocBin of the source language.")],
    text: Annotated[str, typer.Argument(help="Raw target text, to trim the vocabulary to.")],
    test: str,
    folder: Annotated[Path, typer.Argument(help="For the pipelines.")],
    output: Path,
    labels: Annotated[Path, typer.Option(help="The output of `denkd label`.")],
    baseline: str = "xx_ent_wiki_sm",
    gold_tokens: bool = False,
    source: Annotated[Path | None, typer.Option(help="A DocBin. Default: the run's.")] = None,
    method: Annotated[str, typer.Option(help="The run's method.")] = "denkd",
    only: Annotated[list[str] | None, typer.Option(help="One size. Repeats.")] = None,
) -> None:
    """Make every size of student from a run's teacher, and score each on TEST."""
    for size in only or ():
        check_choice("--only", size, tuple(EXPORTS))
    load_pipeline(baseline)
    if not (run / "method.cfg").is_file():
        raise DenkdError(f"{run} holds no finished run. Run the workflow `all` or `prose` first.")
    encoder = load_config(run / "teacher/config.cfg")["paths"]["encoder"]
    sentences = read_meta(labels)["docs"]
    paths = {"adapt": run / "teacher", "labels": labels, "dev": dev}
    paths["source"] = source or run / "work/train.spacy"
    given = {name: Stored(x, files_fingerprint(str(x)), sentences) for name, x in paths.items()}
    models = {}
    for size in only or EXPORTS:
        models[size] = run / "model" if size == "default" else folder / size
        if size != "default":
            own = load_method(method).with_settings(encoder=encoder, student=f"student-{size}")
            plan(configure(own), given, folder, places={"model": models[size]}).run()
        for name, is_trimmed in EXPORTS[size].items():
            models[name] = folder / name
            export(str(models[size]), models[name], text, text if is_trimmed else None, force=True)

    results, reading = {}, Reading.of([], ignore="DATE,MISC")
    for name, model in {**models, "baseline": baseline}.items():
        nlp = load_pipeline(model)
        records = list(read_records(test, nlp, reading))
        found = evaluate(nlp, records, labels=reading.labels, gold_tokens=gold_tokens)
        assert nlp.path
        results[name] = {"ents_f": found.scores["ents_f"], "mb": megabytes(nlp.path)}
    write_json(output, {"sizes": results, "sentences": sentences})
    rows = [[name, f"{100 * x['ents_f']:.2f}", str(x["mb"])] for name, x in results.items()]
    print(markdown(["pipeline", "F1", "MB"], rows))


if __name__ == "__main__":
    run_script(main)
