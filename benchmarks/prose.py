import gc
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans, load_config

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.evaluation.comparison import compare, comparison_table
from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.evaluation.uncertainty import auroc, softmax_outcomes
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.records import Record
from spacy_denkd.pipeline.recogniser import Recogniser
from spacy_denkd.pipeline.tagging import find_component
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json

UNCERTAINTY_SENTENCES = 300


def main(
    model: str,
    gold: str,
    output: Path,
    against: Annotated[list[str] | None, typer.Option(help="NAME=PIPELINE. Repeats.")] = None,
    teacher: Annotated[bool, typer.Option(help="Score the run's source teachers too.")] = True,
    limit: int = 0,
    gpu_id: int = -1,
) -> None:
    """Score a student on raw prose, without DATE and MISC, beside other pipelines.

    Its tokens' uncertainty is scored on the first sentences, beside its own softmax.
    """
    reading = Reading.of([], ignore="DATE,MISC")
    records = list(islice(read_records(gold, blank_pipeline(), reading), limit or None))
    models = dict(pair.split("=", 1) for pair in against or [])
    if teacher:
        models |= source_teachers(Path(model).parent)
    evaluations = {}
    for name, place in (models | {"student": model}).items():
        gc.collect()  # a pipeline holds cycles
        nlp = load_pipeline(place, gpu_id)
        evaluations[name] = evaluate(nlp, records, total=len(records), labels=reading.labels)
    scores: dict[str, Any] = {"models": compare(evaluations, {"all": [True] * len(records)})}
    scores["ece"] = evaluations["student"].scores["ents_ece"]
    own = evaluations["student"]
    scores["auroc"] = {"entities": auroc(np.array(own.confidence), np.array(own.right))}
    scores["auroc"] |= aurocs(nlp, records[:UNCERTAINTY_SENTENCES])
    write_json(output, scores)
    print(comparison_table(scores.pop("models")), scores, sep="\n")


def source_teachers(run: Path) -> dict[str, str]:
    """Before they adapt, by their encoders."""
    configs = (load_config(path)["paths"] for path in sorted(run.glob("work/adapt*.cfg")))
    return {paths["encoder"]: paths["teacher"] for paths in configs}


def aurocs(nlp: Language, records: list[Record]) -> dict[str, float | None]:
    student = find_component(nlp, Recogniser)
    scored = Scored.by(nlp, [on_own_tokens(nlp, record) for record in records], "Predicting")
    outcomes = {
        "uncertainty": scored.outcomes(student.decoding, student.temperature),
        "softmax": softmax_outcomes(scored, student.decoding),
    }
    return {name: auroc(x.uncertainty, x.wrong) for name, x in outcomes.items()}


def on_own_tokens(nlp: Language, record: Record) -> Doc:
    doc = nlp.make_doc(record.text)
    spans = (
        doc.char_span(x.start_char, x.end_char, x.label_, alignment_mode="expand")
        for x in (record.doc.ents if record.doc else ())
    )
    doc.set_ents(filter_spans(filter(None, spans)))
    return doc


if __name__ == "__main__":
    run_script(main)
