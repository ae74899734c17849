from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import DenkdError, check_range
from .common import check_output_file, load_pipeline, ray_mapper
from .options import (
    DEFAULT_RAY_CPUS,
    Encoding,
    Format,
    GpuId,
    InputFormat,
    JoinLines,
    Model,
    Ray,
    RayCpus,
    TextColumn,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc

    from ..annotation.journal import Results
    from ..formats.records import Record


def annotate(
    model: Model,
    input: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    output: Annotated[
        Path | None, typer.Option(help="A file, or a .spacy DocBin. Default: standard output.")
    ] = None,
    format: Format = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="Drop the entities below this confidence.")
    ] = None,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
    ray: Ray = None,
    ray_cpus: RayCpus = DEFAULT_RAY_CPUS,
    gpu_id: GpuId = -1,
) -> None:
    """Find the entities in each text, and write them for a program, a spreadsheet or a tool."""
    from spacy.tokens import Doc

    from ..annotation import tagging
    from ..annotation.journal import resuming
    from ..annotation.rows import Tagged
    from ..annotation.writers import WRITERS
    from ..formats import read_records
    from ..formats.docbin import DOCBIN_LIMIT, write_docbin
    from ..formats.reading import Reading
    from ..support.fingerprints import files_fingerprint
    from ..support.progress import counted
    from .output import choose_format, print_setup, write

    check_range("--min-confidence", min_confidence or 0, 0, 1)
    reading = Reading.of([input], encoding, input_format, text_column, join_lines)
    output = None if output == Path("-") else output
    docbin = output if output and output.suffix.lower() == ".spacy" and not format else None
    if output:
        check_output_file(output, input, model)
    format = choose_format(format, None if docbin else output)
    nlp = load_pipeline(model, -1 if ray else gpu_id)
    if min_confidence is not None and not tagging.students(nlp):
        raise DenkdError(f"{model} has no denkd_ner, so its entities have no confidence.")
    records = read_records(input, nlp, reading, tags=False, limit=DOCBIN_LIMIT if docbin else None)
    stdout = sys.stdout.buffer
    with ExitStack() as stack:
        mapper = stack.enter_context(ray_mapper(ray, ray_cpus, model, gpu_id))

        def work(due: Iterable[Record]) -> Results:
            found = tagging.annotate(nlp, due, min_confidence=min_confidence, mapper=mapper)
            for record, doc in found:
                yield record, doc.to_bytes() if docbin else Tagged.of(record, doc, nlp)[2:]

        settings = [files_fingerprint(str(nlp.path)), min_confidence, bool(docbin)]
        run = stack.enter_context(resuming(output, settings, work)) if output else work
        results = counted(run(records), "Annotating", "texts")
        if docbin:
            docs = (_with_fields(x, Doc(nlp.vocab).from_bytes(data)) for x, data in results)
            write_docbin(docbin, docs, user_data=True)
        else:
            write((Tagged.restored(*x) for x in results), WRITERS[format], output, stdout)
    print_setup(format, nlp)


def _with_fields(record: Record, doc: Doc) -> Doc:
    from ..annotation.rows import other_fields

    if fields := other_fields(record):
        doc.user_data["fields"] = json.dumps(fields, ensure_ascii=False, default=str)
    return doc
