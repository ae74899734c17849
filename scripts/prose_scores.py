from pathlib import Path

from spacy_denkd.cli.running import load_pipeline, run_script
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.files import write_json
from spacy_denkd.formats import read_records
from spacy_denkd.training.folder import read_state


def main(run: Path, gold: Path, baseline: str, output: Path, gpu_id: int = -1) -> None:
    """Score a run of `denkd train` on raw text, beside its source teacher and a baseline."""
    models = {
        "baseline": baseline,
        "English teacher": run / read_state(run)["source_teacher"],
        "student": run / "model",
    }
    scores = {}
    for name, model in models.items():
        nlp = load_pipeline(model, gpu_id)
        records = list(read_records(gold, nlp))
        scores[name] = evaluate(nlp, records, total=len(records), ignore=["MISC"]).scores
    write_json(output, scores)
    row = [gold.parent.name, *(f"{100 * x['ents_f']:.2f}" for x in scores.values())]
    print(markdown(["F1", *scores], [row]))


if __name__ == "__main__":
    run_script(main)
