from pathlib import Path

from spacy_denkd.cli.running import load_pipeline, run_script
from spacy_denkd.evaluation.comparison import f1_table, scores_by_decoding
from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.files import write_json
from spacy_denkd.formats import read_gold
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def main(
    source: Path,
    target: Path,
    dev: Path,
    output: Path,
    without: str = "",
    limit: int = 2000,
    gpu_id: int = -1,
) -> None:
    """Score the teacher before and after adaptation on the first validation sentences."""
    gold = read_gold(dev, blank_pipeline())[:limit]
    paths = {"English teacher": source, "adapted teacher": target / "teacher"}
    scores = {
        name: scores_by_decoding(
            Scored.by(load_pipeline(path / "model-last", gpu_id), gold, name), without
        )
        for name, path in paths.items()
    }
    write_json(output, scores)
    print(f1_table(scores))


if __name__ == "__main__":
    run_script(main)
