import csv
import random
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import spacy
import srsly
import typer
from spacy.language import Language
from spacy.tokens import Doc

import spacy_denkd
from spacy_denkd.annotation.picking import pick
from spacy_denkd.annotation.searching import Search
from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import check_choice
from spacy_denkd.evaluation.comparison import compare
from spacy_denkd.evaluation.scores import prf
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.labels import Relabelling
from spacy_denkd.formats.names import name_doc
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.records import Record
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json

NEW, UNSCORED, OLD = "DATE", "MONEY", "PER,ORG,LOC"
WAYS = ("names", "gold", "date-names", "date-gold", "date-model")
NAMES, DATES, SEEDS, SENTENCES = 500, 50, 5, 100


def main(
    run: Annotated[Path, typer.Argument(help="The output of a default `denkd train`.")],
    way: Annotated[str, typer.Argument(help=f"One of {', '.join(WAYS)}.")],
    train: Annotated[str, typer.Argument(help="Its tags stand in for the person who labels.")],
    test: str,
    output: Annotated[Path, typer.Argument(help="It keeps the other ways' results.")],
    model: str = "en_core_web_md",
) -> None:
    """Repeat a run with one more thing to learn from, in RUN-WAY, and score both students."""
    check_choice("WAY", way, WAYS)
    folder, nlp = run.with_name(f"{run.name}-{way}"), blank_pipeline()
    if not folder.exists():
        shutil.copytree(run, folder)
    is_new = way.startswith("date")
    pool = list(read_records(train, nlp, Reading.of([], ignore=OLD if is_new else NEW)))
    counts = Counter((x.text, x.label_) for y in pool if y.doc for x in y.doc.ents)
    usual = sorted(dict(name for name, _ in reversed(counts.most_common())).items())
    names = random.Random(0).sample(usual, min(len(usual), DATES if is_new else NAMES))
    given: dict[str, Any] = {"source_model": model, "labels": [NEW, UNSCORED]}
    if way.endswith("names"):
        given = {"names": folder / "names.csv"}
        with given["names"].open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(names)
    elif way.endswith("gold"):
        given = {"gold": folder / "gold.spacy"}
        seeds = [name for name, _ in counts.most_common(SEEDS)] if is_new else []
        write_docbin(given["gold"], picked(spacy.load(run / "model"), pool, seeds))
    start = time.monotonic()
    result = spacy_denkd.train(output=folder, method=run / "method.cfg", **given)
    found: dict[str, Any] = {"seconds": round(time.monotonic() - start)}

    records = list(read_records(test, nlp, Reading.of([], ignore=NEW)))
    models = {"default": spacy.load(run / "model"), way: spacy.load(result.model)}
    only_old = Relabelling({}, [NEW, UNSCORED])
    old = {x: evaluate(y, records, labels=only_old) for x, y in models.items()}
    found["models"] = compare(old, {"all": [True] * len(records)})
    if is_new:
        dated = list(read_records(test, nlp, Reading.of([], ignore=OLD)))
        found[NEW] = date_scores(models[way], dated)
    if way == "date-model":
        entities = (x for doc in models[way].pipe(x.text for x in records) for x in doc.ents)
        found[UNSCORED] = [x.text for x in entities if x.label_ == UNSCORED]
    if way == "date-names":
        ruler: Any = nlp.add_pipe("entity_ruler")
        ruler.add_patterns([{"label": label, "pattern": text} for text, label in names])
        found["matching"] = date_scores(nlp, dated)
    stored: Any = srsly.read_json(output) if output.exists() else {}
    write_json(output, stored | {way: found})
    print(found)


def picked(nlp: Language, pool: Sequence[Record], seeds: Sequence[tuple[str, str]]) -> list[Doc]:
    """`pick` may cut a row into several sentences, and choose more than one of them."""
    names = [name_doc(nlp.make_doc(text), label) for text, label in seeds]
    search = Search(nlp, names, [nlp.make_doc(x.text) for x in pool]) if seeds else None
    numbered = [record._replace(fields={"row": i}) for i, record in enumerate(pool)]
    rows = dict.fromkeys(x.fields["row"] for x in pick(nlp, numbered, 2 * SENTENCES, (), search)[0])
    return [doc for i in rows if (doc := pool[i].doc)][:SENTENCES]


def date_scores(nlp: Language, records: Sequence[Record]) -> dict[str, float]:
    """F1. By overlap, an entity counts if it touches one on the other side."""
    exact, touching = np.zeros(3, dtype=int), np.zeros(2, dtype=int)
    for record, doc in zip(records, nlp.pipe(x.text for x in records), strict=True):
        found, true = (
            {(x.start_char, x.end_char) for x in (side.ents if side else ()) if x.label_ == NEW}
            for side in (doc, record.doc)
        )
        exact += [len(found & true), len(found), len(true)]
        for i, (one, other) in enumerate(((found, true), (true, found))):
            touching[i] += sum(any(a < d and c < b for c, d in other) for a, b in one)
    precision, recall = touching / np.maximum(1, exact[1:])
    overlap = 2 * precision * recall / max(precision + recall, 1e-9)
    return {"exact": prf(exact)["f"], "overlap": float(overlap)}


if __name__ == "__main__":
    run_script(main)
