import time
from pathlib import Path
from typing import Annotated, Any

import spacy
import typer
from spacy.language import Language

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.models.encoder import ARCHITECTURES, EncoderShim
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.pipeline.tokenizer_v1 import make_tokenizer
from spacy_denkd.support.files import write_json

TIMED_TEXTS, ROUNDS = 200, 7


def main(
    output: Path,
    gold: list[Path],
    model: Annotated[str | None, typer.Option(help="Time this pipeline too.")] = None,
) -> None:
    """Version 1 of the tokenizer and encoder against version 2: the reach, pieces and time."""
    pipelines: list[Any] = [blank_pipeline(), blank_pipeline()]
    if model:
        config = {"components.ner.model.tok2vec.@architectures": ARCHITECTURES[0]}
        pipelines = [spacy.load(model, config=config), spacy.load(model)]
        # Two copies of the same weights can differ in speed by a tenth.
        encoder_of(pipelines[0]).continue_from(encoder_of(pipelines[1]))
        pipelines[0].replace_pipe("sentences", "sentencizer")
        pipelines[0].get_pipe("ner").cfg["clean_edges"] = False
    pipelines[0].tokenizer = make_tokenizer(pipelines[0])
    found: dict[str, Any] = {}
    for path in gold:
        reading = Reading.of([], ignore="OTH,DT,TI,QT")
        records = list(read_records(path, blank_pipeline(), reading))
        if model:
            scores = costs(pipelines, [record.text for record in records[:TIMED_TEXTS]])
        else:
            scores = {"reach": [evaluate(nlp, records).reach for nlp in pipelines]}
        print(name := f"{path.parent.name}/{path.stem}", found.setdefault(name, scores))
    write_json(output, {"sets": found, "machine": machine()})


def encoder_of(nlp: Any) -> EncoderShim:
    return nlp.get_pipe("ner").model.get_ref("tok2vec").shims[0]


def costs(pipelines: list[Language], texts: list[str]) -> dict[str, list[float]]:
    def seconds(nlp: Language) -> float:
        start = time.perf_counter()
        list(nlp.pipe(texts))
        return round(time.perf_counter() - start, 3)

    def pieces(nlp: Any) -> int:
        batches = encoder_of(nlp).batches([nlp.make_doc(text) for text in texts], to_predict=True)
        return sum(len(packed.ids) for *_, packed in batches)

    rounds = [list(map(seconds, pipelines)) for _ in range(ROUNDS)]
    return {"seconds": list(map(min, *rounds)), "pieces": list(map(pieces, pipelines))}


if __name__ == "__main__":
    run_script(main)
