import gc
import random
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import spacy
import srsly
import typer
from spacy.tokens import Doc

from spacy_denkd.annotation.picking import pick
from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import check_choice
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.docbin import read_docbin, write_docbin
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.records import Record
from spacy_denkd.formats.sentences import cut_as_tagged
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.runs.configuring import configure
from spacy_denkd.runs.driver import plan
from spacy_denkd.runs.methods import load_method
from spacy_denkd.stages.base import Stored
from spacy_denkd.support.files import write_json

SIZES = (50, 100, 200, 400)
COMPARED = 100  # the size at which picking is tested against chance
DRAWS = 3


def main(
    run: Annotated[Path, typer.Argument(help="The output of `denkd train --method prose`.")],
    train: Annotated[str, typer.Argument(help="Its tags stand in for the person who labels.")],
    test: str,
    output: Path,
    size: Annotated[
        list[int] | None, typer.Option(help="Sentences, or 0 for all. Repeats.")
    ] = None,
) -> None:
    """Tune a run's teacher as --gold does: on all the labels, and on picked and random ones.

    DATE is left out. Rows that the output already has are kept, so a run can be resumed.
    The picked sentences stay in RUN, as picked-100.spacy and so on, which --gold takes.
    """
    reading, nlp = Reading.of([], ignore="DATE"), blank_pipeline()
    pool, records = (list(read_records(name, nlp, reading)) for name in (train, test))
    pool = [x._replace(doc=cut_as_tagged(x.doc, nlp)) for x in pool if x.doc]
    method = load_method(str(run / "method.cfg")).with_option("gold")
    tuning = configure(method.with_settings(overrides={"corpora.dev.limit": 1}))
    stored: Any = srsly.read_json(output) if output.exists() else {"runs": []}
    if not size and not stored["runs"]:
        found = evaluate(spacy.load(run / "model"), records, total=len(records))
        row = {"sentences": 0, "chosen": "none", "draw": 0, "words": 0}
        stored["runs"].append(row | {"ents_f": found.scores["ents_f"]})
    for chosen, draw, gold in _samples(run, pool, size or [0, *SIZES]):
        row = {"sentences": len(gold), "chosen": chosen, "draw": draw, "words": sum(map(len, gold))}
        if not any(row.items() <= done.items() for done in stored["runs"]):
            with TemporaryDirectory(dir=run) as folder:
                write_docbin(path := Path(folder, "gold.spacy"), gold)
                own = Stored(path, "gold", len(gold))
                given = {"adapt": Stored(run / "teacher", "adapt"), "most_gold": own, "dev": own}
                planned = plan(tuning, given, Path(folder), until=["tune"])
                planned.run()
                found = evaluate(spacy.load(planned.last.output), records, total=len(records))
            stored["runs"].append(row | {"ents_f": found.scores["ents_f"]})
            write_json(output, stored)
            gc.collect()  # a pipeline holds cycles


def _samples(
    run: Path, pool: list[Record], sizes: list[int]
) -> Iterator[tuple[str, int, list[Doc]]]:
    docs = [record.doc for record in pool if record.doc]
    for count in sizes:
        if not count:
            yield "all", 0, docs
            continue
        picked = _picked(run, pool, count)
        yield "picked", 0, picked
        draws = [random.Random(draw).sample(docs, len(docs))[:count] for draw in range(DRAWS)]
        for draw, gold in enumerate(draws if count == COMPARED else draws[:1]):
            yield "at random", draw, gold
        if count == COMPARED:  # picking must not win by giving the person more to read
            words = sum(len(doc) for gold in draws for doc in gold) / DRAWS
            enough = bisect_right(list(accumulate(map(len, picked))), words)
            if enough < count:
                yield "picked, as many words", 0, picked[:enough]


def _picked(run: Path, pool: list[Record], count: int) -> list[Doc]:
    check_choice("--size", str(count), tuple(map(str, SIZES)))
    if not (run / f"picked-{count}.spacy").exists():
        numbered = [record._replace(fields={"doc": i}) for i, record in enumerate(pool)]
        # `pick` may cut a row into several sentences, and choose more than one of them.
        rows, _ = pick(spacy.load(run / "model"), numbered, 2 * max(SIZES))
        numbers = dict.fromkeys(row.fields["doc"] for row in rows)
        docs = [doc for i in numbers if (doc := pool[i].doc)]
        for size in SIZES:
            write_docbin(run / f"picked-{size}.spacy", docs[:size])
    return list(read_docbin(run / f"picked-{count}.spacy", blank_pipeline().vocab))


if __name__ == "__main__":
    run_script(main)
