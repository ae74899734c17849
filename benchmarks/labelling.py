import gc
import random
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import spacy
import srsly
import typer
from rerun import run_stages
from spacy.tokens import Doc

from spacy_denkd.annotation.picking import pick
from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.records import Record
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json

COMPARED = 100  # the size at which picking is tested against chance
DRAWS = 3


def main(
    run: Annotated[Path, typer.Argument(help="The output of `denkd train --method prose`.")],
    train: Annotated[str, typer.Argument(help="Its tags stand in for the person who labels.")],
    test: str,
    output: Path,
    size: Annotated[list[int] | None, typer.Option(help="Sentences to label. Repeats.")] = None,
) -> None:
    """Tune a run's teacher as --gold does: on all the labels, and on picked and random ones.

    DATE is left out. Rows that the output already has are kept, so a run can be resumed.
    """
    reading, nlp = Reading.of([], ignore="DATE"), blank_pipeline()
    pool, records = (list(read_records(name, nlp, reading)) for name in (train, test))
    stored: Any = srsly.read_json(output) if output.exists() else {"runs": []}
    for chosen, draw, gold in _samples(run / "model", pool, size or []):
        row = {"sentences": len(gold), "chosen": chosen, "draw": draw, "words": sum(map(len, gold))}
        if not any(row.items() <= done.items() for done in stored["runs"]):
            with TemporaryDirectory(dir=run) as folder:
                write_docbin(path := Path(folder, "gold.spacy"), gold)
                given = {"adapt": run / "teacher", "most_gold": path, "dev": path}
                run_stages(
                    {"tune": Path(folder, "tuned")},
                    given,
                    len(gold),
                    additions=["gold"],
                    overrides={"corpora.dev.limit": 1},
                )
                found = evaluate(spacy.load(Path(folder, "tuned")), records, total=len(records))
            stored["runs"].append(row | {"ents_f": found.scores["ents_f"]})
            write_json(output, stored)
            gc.collect()  # a pipeline holds cycles


def _samples(
    model: Path, pool: list[Record], sizes: list[int]
) -> Iterator[tuple[str, int, list[Doc]]]:
    docs = [record.doc for record in pool if record.doc]
    yield "all", 0, docs
    if not sizes:
        return
    numbered = [record._replace(fields={"number": i}) for i, record in enumerate(pool)]
    rows, _ = pick(spacy.load(model), numbered, max(sizes))
    picked = [docs[row.fields["number"]] for row in rows]
    for count in sizes:
        yield "picked", 0, picked[:count]
        words = sum(map(len, picked[:count]))
        for draw in range(DRAWS if count == COMPARED else 1):
            shuffled = random.Random(draw).sample(docs, len(docs))
            yield "at random", draw, shuffled[:count]
            # Picking must not win by giving the person more to read.
            enough = bisect_left(list(accumulate(map(len, shuffled))), words) + 1
            if count == COMPARED and enough > count:
                yield "at random, as many words", draw, shuffled[:enough]


if __name__ == "__main__":
    run_script(main)
