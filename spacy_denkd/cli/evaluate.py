from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer
from spacy.language import Language
from spacy.util import logger
from wasabi import table

from ..errors import DenkdError
from ..evaluation import spans
from ..evaluation.report import write_evaluation_report
from ..files import write_json
from ..formats import read_records
from .options import Encoding, GpuId, Model
from .running import check_output_file, load_pipeline


def evaluate(
    model: Model,
    gold: Annotated[str, typer.Argument(help="Labelled text.")],
    json: Annotated[Path | None, typer.Option(help="Write the scores to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A label to leave out, such as MISC. Repeats.")
    ] = None,
    gold_tokens: Annotated[
        bool, typer.Option("--gold-tokens", help="Use the file's tokens, not the pipeline's.")
    ] = False,
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = -1,
) -> None:
    """Score any pipeline's entities: raw text in, character offsets out."""
    for output in filter(None, (json, report)):
        check_output_file(output, gold, model)
    if json and report and json.resolve() == report.resolve():
        raise DenkdError(f"--json and --report both name {json}. Name two files.")
    nlp = load_pipeline(model, gpu_id)
    records = list(read_records(gold, nlp, encoding, split="test"))
    labelled = [record for record in records if record.is_labelled]
    labels = {entity.label_ for record in labelled if record.doc for entity in record.doc.ents}
    _check_labels(gold, labels, nlp, ignore or [])
    if unscored := sum(bool(record.text.strip()) for record in records if not record.is_labelled):
        logger.warning(f"{gold}: {unscored:,} text(s) have no annotation, and are not scored.")
    evaluation = spans.evaluate(
        nlp, labelled, total=len(labelled), ignore=ignore or [], gold_tokens=gold_tokens
    )
    header, *rows = evaluation.table
    print(table(rows, header=header, divider=True, aligns=("l", *"rrrrr")))
    if json:
        write_json(json, evaluation.scores)
    if report:
        write_evaluation_report(report, evaluation, model=model, gold=gold)


def _check_labels(gold: str, labels: set[str], nlp: Language, ignore: Collection[str]) -> None:
    if not labels:
        raise DenkdError(f"{gold} has no entities. Give a labelled file.")
    known = {
        label
        for name in nlp.pipe_names
        if "doc.ents" in nlp.get_pipe_meta(name).assigns
        for label in nlp.pipe_labels.get(name, ())
    }
    both = f"{gold} has the labels {_listed(labels)}, and the pipeline has {_listed(known)}."
    if unknown := set(ignore) - labels - known:
        raise DenkdError(f"Cannot ignore {_listed(unknown)}: {both}")
    if known and labels.isdisjoint(known):
        raise DenkdError(f"{both} Give text that is labelled like the pipeline's.")
    if known and (odd := (labels ^ known) - set(ignore)):
        logger.warning(f"{both} Every {_listed(odd)} counts as a mistake, unless you --ignore it.")


def _listed(labels: Collection[str]) -> str:
    return ", ".join(sorted(labels))
