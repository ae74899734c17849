import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Annotated

import typer
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import tagging as annotation
from ..errors import DenkdError, check_range
from ..formats import read_records
from ..formats.docbin import write_docbin
from ..formats.records import Record
from ..support.files import replacing
from ..support.progress import progress_bar
from .common import check_output_file, load_pipeline, ray_mapper
from .options import DEFAULT_RAY_CPUS, Encoding, GpuId, Model, Ray, RayCpus


def annotate(
    model: Model,
    input: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    output: Annotated[
        Path | None, typer.Option(help="A .jsonl or .spacy file. Default: standard output.")
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="Drop the entities below this confidence.")
    ] = None,
    encoding: Encoding = "utf-8",
    ray: Ray = None,
    ray_cpus: RayCpus = DEFAULT_RAY_CPUS,
    gpu_id: GpuId = -1,
) -> None:
    """Find the entities in each text, and write them as JSON Lines or a DocBin."""
    check_range("--min-confidence", min_confidence or 0, 0, 1)
    output = None if output == Path("-") else output
    if output:
        check_output_file(output, input, model)
        if output.suffix.lower() in (".gz", ".bz2", ".xz", ".zip", ".csv", ".tsv", ".conll"):
            raise DenkdError(f"{output} would hold plain JSON Lines. End it in .jsonl or .spacy.")
    nlp = load_pipeline(model, -1 if ray else gpu_id)
    if min_confidence is not None and not annotation.students(nlp):
        raise DenkdError(f"{model} has no denkd_ner, so its entities have no confidence.")
    records = read_records(input, nlp, encoding, tags=False)
    stdout = sys.stdout.buffer
    with ray_mapper(ray, ray_cpus, model, gpu_id) as mapper:
        results = annotation.annotate(nlp, records, min_confidence=min_confidence, mapper=mapper)
        _write(_with_progress(results), nlp, output or stdout)


def _write(results: Iterator[tuple[Record, Doc]], nlp: Language, output: Path | IO[bytes]) -> None:
    if not isinstance(output, Path):
        _write_rows(results, nlp, output)
    elif output.suffix.lower() == ".spacy":
        write_docbin(output, map(_with_fields, results), user_data=True)
    else:
        with replacing(output) as temporary, temporary.open("wb") as file:
            _write_rows(results, nlp, file)


def _with_progress(results: Iterator[tuple[Record, Doc]]) -> Iterator[tuple[Record, Doc]]:
    bar = None
    try:
        for result in results:
            # Made late, so that a fault at the start of the input is the only thing printed.
            bar = progress_bar("Annotating", None, "texts") if bar is None else bar
            yield result
            bar.update()
    finally:
        if bar is not None:
            bar.close()


def _other_fields(record: Record) -> dict:
    return {k: v for k, v in record.fields.items() if k.strip().lower() not in ("text", "spans")}


def _write_rows(results: Iterable[tuple[Record, Doc]], nlp: Language, file: IO[bytes]) -> None:
    for record, doc in results:
        spans = [entity._asdict() for entity in annotation.entities_of(doc, nlp)]
        row = {**_other_fields(record), "text": record.text, "spans": spans}
        # A data set's row may hold dates and other values that JSON has no type for.
        file.write(json.dumps(row, ensure_ascii=False, default=str).encode() + b"\n")
        file.flush()


def _with_fields(result: tuple[Record, Doc]) -> Doc:
    record, doc = result
    if fields := _other_fields(record):
        doc.user_data["fields"] = json.dumps(fields, ensure_ascii=False, default=str)
    return doc
