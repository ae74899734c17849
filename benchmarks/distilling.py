import time
from pathlib import Path
from typing import Annotated, Any

import spacy
import typer

import spacy_denkd
from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import compare, comparison_table
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json

ENCODER = "FacebookAI/xlm-roberta-base"


def main(
    train: Annotated[str, typer.Argument(help="Labelled text, which only the tagger reads.")],
    target: Annotated[str, typer.Argument(help="Raw text, which the tagger labels.")],
    test: str,
    lang: str,
    folder: Annotated[Path, typer.Argument(help="For the two runs.")],
    output: Path,
    text_column: str | None = None,
    encoder: str = ENCODER,
) -> None:
    """Train a tagger on a language's own labels, and a student with it as --teacher-model."""
    common: Any = {"target": target, "lang": lang, "encoder": encoder, "text_column": text_column}
    tagger = spacy_denkd.train(train, output=folder / "tagger", until="teacher", **common).model
    start = time.monotonic()
    student = spacy_denkd.train(
        output=folder / "student", teacher_model=str(tagger), no_sources=True, **common
    ).model
    seconds = round(time.monotonic() - start)
    records = list(read_records(test, blank_pipeline(), Reading.of([])))
    models = {"tagger": tagger, "student": student}
    scores = {name: evaluate(spacy.load(path), records) for name, path in models.items()}
    found = compare(scores, {"all": [True] * len(records)})
    write_json(output, {"models": found, "seconds": seconds})
    print(comparison_table(found))


if __name__ == "__main__":
    run_script(main)
