from pathlib import Path
from typing import Any

from spacy_denkd.cli.running import load_pipeline, run_script
from spacy_denkd.evaluation.comparison import f1_table, machine, markdown, scores_by_decoding
from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.files import write_json
from spacy_denkd.formats import read_gold
from spacy_denkd.pipeline.base import find_component
from spacy_denkd.pipeline.student import Student
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.training.store import read_meta


def main(
    source: Path,
    target: Path,
    test: Path,
    output: Path,
    without: str = "",
    gpu_id: int = -1,
) -> None:
    """Score a run's models on the gold tokens of TEST. Nothing here changes a model."""
    gold = read_gold(test, blank_pipeline())
    paths = {
        "English teacher": source / "model-last",
        "adapted teacher": target / "teacher" / "model-last",
        "student": target / "model",
    }
    scores, seconds = {}, {"labelling": read_meta(target / "labels.zip")["seconds"]}
    for name, path in paths.items():
        nlp = load_pipeline(path, gpu_id)
        scores[name] = scores_by_decoding(Scored.by(nlp, gold, name), without)
        seconds[name] = nlp.meta["training_seconds"]

    results: dict[str, Any] = {
        "performance": scores["student"]["all"][find_component(nlp, Student).decoding],
        "scores": scores,
        "seconds": seconds,
        "machine": {**machine(), "gpu_id": gpu_id},
    }
    write_json(output, results)
    print(f1_table(scores), end="\n\n")
    print(markdown(["stage", "minutes"], [[k, f"{v / 60:.1f}"] for k, v in seconds.items()]))
    print("\n" + ", ".join(f"{key}: {value}" for key, value in results["machine"].items()))


if __name__ == "__main__":
    run_script(main)
