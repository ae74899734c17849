from pathlib import Path
from typing import Any

from spacy_denkd.cli.running import load_pipeline, run_script
from spacy_denkd.evaluation.calibration import fit_temperature
from spacy_denkd.evaluation.comparison import f1_table, machine, markdown, scores_by_decoding
from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.evaluation.uncertainty import softmax_outcomes, uncertainty_scores
from spacy_denkd.files import write_json
from spacy_denkd.formats import read_gold
from spacy_denkd.pipeline.base import find_component
from spacy_denkd.pipeline.student import Student
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.training.store import read_meta

RECALIBRATION_SENTENCES = 100


def main(
    source: Path,
    target: Path,
    test: Path,
    output: Path,
    dev: Path | None = None,
    without: str = "",
    gpu_id: int = -1,
) -> None:
    """Score a run's models on the gold tokens of TEST. Nothing here changes a model.

    With --dev, also report what recalibrating on its first sentences would give.
    """
    gold = read_gold(test, blank_pipeline())
    paths = {
        "English teacher": source / "model-last",
        "adapted teacher": target / "teacher" / "model-last",
        "student": target / "model",
    }
    scores, seconds = {}, {"labelling": read_meta(target / "labels.zip")["seconds"]}
    for name, path in paths.items():
        nlp = load_pipeline(path, gpu_id)
        scored = Scored.by(nlp, gold, name)
        scores[name] = scores_by_decoding(scored, without)
        seconds[name] = nlp.meta["training_seconds"]

    student = find_component(nlp, Student)
    temperatures = {"uncalibrated": 1.0, "as packaged": student.temperature}
    if dev:
        sample = Scored.by(nlp, read_gold(dev, nlp)[:RECALIBRATION_SENTENCES], "recalibration")
        temperatures["recalibrated"] = fit_temperature(sample, student.decoding)
    uncertainty = {"plain softmax": uncertainty_scores(softmax_outcomes(scored, student.decoding))}
    for name, temperature in temperatures.items():
        uncertainty[name] = uncertainty_scores(scored.outcomes(student.decoding, temperature))

    results: dict[str, Any] = {
        "performance": scores["student"]["all"][student.decoding],
        "scores": scores,
        "uncertainty": uncertainty,
        "temperatures": temperatures,
        "seconds": seconds,
        "machine": {**machine(), "gpu_id": gpu_id},
    }
    write_json(output, results)
    doubts = [
        [name, *("-" if value is None else f"{value:.3f}" for value in row.values())]
        for name, row in uncertainty.items()
    ]
    print(f1_table(scores), markdown(["student", "AUROC", "ECE"], doubts), sep="\n\n", end="\n\n")
    print(markdown(["stage", "minutes"], [[k, f"{v / 60:.1f}"] for k, v in seconds.items()]))
    print("\n" + ", ".join(f"{key}: {value}" for key, value in results["machine"].items()))


if __name__ == "__main__":
    run_script(main)
