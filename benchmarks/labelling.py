import random
import time
from pathlib import Path
from typing import Annotated, Any

import spacy
import typer

import spacy_denkd
from spacy_denkd.annotation.picking import pick
from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json


def main(
    english: Annotated[Path, typer.Argument(help="The folder en_ewt of Universal NER.")],
    language: Annotated[Path, typer.Argument(help="A language's folder of MasakhaNER.")],
    run: Annotated[Path, typer.Argument(help="The folder to train in.")],
    output: Path,
    size: Annotated[list[int], typer.Option(help="How many sentences to label. Repeats.")],
    cache: Path | None = None,
    draw: Annotated[int, typer.Option(help="The seed of the random sentences.")] = 0,
) -> None:
    """Score what labelled sentences gain, picked and at random, without DATE.

    The tags of the training split stand in for the person who labels.
    """
    reading, nlp = Reading.of([], ignore="DATE"), blank_pipeline()
    pool, test = (
        list(read_records(language / f"{x}.txt", nlp, reading)) for x in ("train", "test")
    )
    settings: dict[str, Any] = {"dev": english / "dev.iob2", "cache": cache}
    settings |= {"method": "prose", "max_target": 1000}

    def trained(gold: Path | None) -> dict[str, Any]:
        start = time.monotonic()
        files = (english / "train.iob2", language / "train.txt")
        model = spacy_denkd.train(*files, language.name, run, gold=gold, **settings).model
        seconds = round(time.monotonic() - start)
        return {"seconds": seconds, "ents_f": evaluate(spacy.load(model), test).scores["ents_f"]}

    rows = [{"sentences": 0, "chosen": "", "words": 0, **trained(None)}]
    numbered = [record._replace(fields={"number": i}) for i, record in enumerate(pool)]
    picked, _ = pick(spacy.load(run / "model"), numbered, max(size))
    orders = {"picked": [row.fields["number"] for row in picked]}
    orders["at random"] = random.Random(draw).sample(range(len(pool)), max(size))
    for count in size:
        for name, order in orders.items():
            docs = [doc for i in order[:count] if (doc := pool[i].doc)]
            write_docbin(gold := run / "work/chosen.spacy", docs)
            words = sum(map(len, docs))
            rows.append({"sentences": count, "chosen": name, "words": words, **trained(gold)})
            write_json(output, {"runs": rows, "draw": draw})


if __name__ == "__main__":
    run_script(main)
