import random
from pathlib import Path
from typing import Annotated

import spacy
import typer
from spacy.vocab import Vocab

from spacy_denkd.cli.common import run_script
from spacy_denkd.corpora.store import in_shards, read_soft_labels, write_soft_labels
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import compare, comparison_table
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.runs.driver import plan
from spacy_denkd.runs.fitting import sketch
from spacy_denkd.runs.methods import load_method
from spacy_denkd.stages.base import Stored
from spacy_denkd.support.files import write_json


def main(
    default: Annotated[Path, typer.Argument(help="The output of a default `denkd train`.")],
    small: Annotated[Path, typer.Argument(help="That of the same with --student student-mini.")],
    gold: str,
    folder: Annotated[Path, typer.Argument(help="For the students.")],
    output: Path,
    sentences: Annotated[list[int], typer.Option(help="How many. Repeats.")],
) -> None:
    """Score a small student against the amount of labelled text that it learns from."""
    work, method = small / "work", load_method(str(default / "method.cfg"))
    if not (path := next(work.glob("more_labels-*.zip"), None)):
        raise DenkdError(f"In {small}, no full-size student has labelled more text.")
    labelled = list(read_soft_labels(path, Vocab()))
    random.Random(0).shuffle(labelled)
    given = {x: Stored(work / f"{y}.spacy", x) for x, y in (("source", "train"), ("dev", "dev"))}
    run, models = sketch(method.with_settings(student="student-mini")), {}
    for count in sentences:
        part = given["more_labels"] = Stored(folder / f"{count}.zip", f"{path.name} {count}", count)
        write_soft_labels(part.output, in_shards(labelled[:count]), labelled[0][1].labels)
        (planned := plan(run, given, folder, until=["student"])).run()
        models[str(count)] = planned.last.output
    models |= {str(len(labelled)): small / "model", "default": default / "model"}
    reading = Reading.of([], ignore="DATE,MISC")
    records = list(read_records(gold, blank_pipeline(), reading))
    scores = {x: evaluate(spacy.load(y), records, labels=reading.labels) for x, y in models.items()}
    write_json(output, {"models": (found := compare(scores, {"all": [True] * len(records)}))})
    print(comparison_table(found))


if __name__ == "__main__":
    run_script(main)
