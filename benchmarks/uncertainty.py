from pathlib import Path

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.evaluation.calibration import fit_temperature
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.evaluation.uncertainty import softmax_outcomes, uncertainty_scores
from spacy_denkd.formats import read_gold
from spacy_denkd.pipeline.recogniser import Recogniser
from spacy_denkd.pipeline.tagging import find_component
from spacy_denkd.support.files import write_json

RECALIBRATION_SENTENCES = 100


def main(model: Path, test: Path, dev: Path, output: Path, gpu_id: int = -1) -> None:
    """Score a student's uncertainty on TEST: as it is, and recalibrated on the start of DEV."""
    nlp = load_pipeline(model, gpu_id)
    student = find_component(nlp, Recogniser)
    scored = Scored.by(nlp, read_gold(test, nlp), "Predicting")
    sample = Scored.by(nlp, read_gold(dev, nlp)[:RECALIBRATION_SENTENCES], "Recalibrating")
    temperatures = {
        "as packaged": student.temperature,
        "recalibrated": fit_temperature(sample, student.decoding, student.temperature),
    }
    outcomes = {"plain softmax": softmax_outcomes(scored, student.decoding)}
    for name, temperature in temperatures.items():
        outcomes[name] = scored.outcomes(student.decoding, temperature)
    scores = {name: uncertainty_scores(outcome) for name, outcome in outcomes.items()}
    write_json(output, {"uncertainty": scores, "temperatures": temperatures})
    rows = [
        [name, *("-" if value is None else f"{value:.3f}" for value in row.values())]
        for name, row in scores.items()
    ]
    print(markdown(["student", "AUROC", "ECE"], rows))


if __name__ == "__main__":
    run_script(main)
