from __future__ import annotations

import gc
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import DenkdError, check_range
from . import options
from .common import check_labels, check_output_file, load_pipeline

if TYPE_CHECKING:
    from spacy.language import Language

    from ..formats.reading import Reading
    from ..formats.records import Record


def evaluate(
    context: typer.Context,
    model: Annotated[
        str, typer.Argument(help="A pipeline's folder or package name, or a run's folder.")
    ],
    gold: Annotated[str, typer.Argument(help="Labelled text.")],
    json: Annotated[Path | None, typer.Option(help="Write the scores to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    against: Annotated[
        list[str] | None, typer.Option(help="Another pipeline, to compare with. Repeats.")
    ] = None,
    without: Annotated[
        str, typer.Option(help="Also score the texts that do not hold this word.")
    ] = "",
    limit: Annotated[int, typer.Option(help="Use only the first so many texts. 0 is all.")] = 0,
    gold_tokens: Annotated[
        bool, typer.Option("--gold-tokens", help="Use the file's tokens, not the pipeline's.")
    ] = False,
    map: options.Map = None,
    ignore: options.Ignore = None,
    text_column: options.TextColumn = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = -1,
) -> None:
    """Score any pipeline's entities: raw text in, character offsets out.

    A run's folder stands for its teachers and its model. Further options override the
    settings of a pipeline, such as --components.ner.decoding argmax.
    """
    from wasabi import table

    from ..annotation.tagging import entity_labels
    from ..evaluation import spans
    from ..evaluation.comparison import compare, comparison_table
    from ..evaluation.report import write_evaluation_report
    from ..formats import no_entities
    from ..formats.reading import Reading
    from ..runs.folder import read_outputs, read_state
    from ..support.files import write_json

    overrides = options.read_overrides(context, "Put --against before another pipeline.")
    check_range("--limit", limit, 0)
    for output in filter(None, (json, report)):
        check_output_file(output, gold, model)
    if json and report and json.resolve() == report.resolve():
        raise DenkdError(f"--json and --report both name {json}. Name two files.")
    reading = Reading.of([gold], encoding, input_format, text_column, map=map, ignore=ignore)
    run = read_outputs(Path(model))
    models = {name: name for name in against or [] if name != model}
    models |= {role.replace("_", " "): str(x) for role, x in run.items()} or {model: model}

    evaluations: dict[str, spans.Evaluation] = {}
    records: list[Record] = []
    for name, place in models.items():
        is_last = len(evaluations) == len(models) - 1
        nlp = load_pipeline(place, gpu_id, overrides if is_last else {})
        records = records or _labelled(gold, nlp, reading, limit)
        labels = {entity.label_ for x in records if x.doc for entity in x.doc.ents}
        known = {new for label in entity_labels(nlp) if (new := reading.labels(label))}
        if len(models) == 1:  # a comparison may ignore a label in case a rival has it
            reading.labels.check_used()
        if not labels:
            raise no_entities(gold)
        check_labels(gold, labels, known)
        evaluation = evaluations[name] = spans.evaluate(
            nlp, records, total=len(records), labels=reading.labels, gold_tokens=gold_tokens
        )
        del nlp
        gc.collect()  # a pipeline holds cycles, and would stay in memory beside the next

    header, *rows = evaluation.table
    print(table(rows, header=header, divider=True, aligns=("l", *"rrrrr")))
    if evaluation.remark:
        print(evaluation.remark)
    parts = {"all": [True] * len(records)}
    others = [all(token.text != without for token in x.doc or ()) for x in records]
    if any(others) and not all(others):
        parts[f"without {without}"] = others
    scores = evaluation.scores
    if len(models) > 1 or len(parts) > 1:
        scores["models"] = compare(evaluations, parts)
        print(comparison_table(scores["models"]))
    if run:
        scores["run"] = {key: read_state(Path(model)).get(key) for key in ("seconds", "machine")}
    if json:
        write_json(json, scores)
    if report:
        write_evaluation_report(report, evaluation, model=model, gold=gold)


def _labelled(gold: str, nlp: Language, reading: Reading, limit: int) -> list[Record]:
    from spacy.util import logger

    from ..formats import read_records

    records = list(islice(read_records(gold, nlp, reading, split="test"), limit or None))
    if unscored := sum(bool(record.text.strip()) for record in records if not record.is_labelled):
        logger.warning(f"{gold}: {unscored:,} text(s) have no annotation, and are not scored.")
    return [record for record in records if record.is_labelled]
