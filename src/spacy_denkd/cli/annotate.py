import sys
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError, check_range
from . import options
from .common import check_output_file, load_pipeline, ray_mapper


def annotate(
    model: options.Model,
    input: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    output: Annotated[
        Path | None, typer.Option(help="A file, or a .spacy DocBin. Default: standard output.")
    ] = None,
    format: options.Format = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="Drop the entities below this confidence.")
    ] = None,
    text_column: options.TextColumn = None,
    input_format: options.InputFormat = None,
    join_lines: options.JoinLines = False,
    encoding: options.Encoding = None,
    ray: options.Ray = None,
    ray_cpus: options.RayCpus = options.DEFAULT_RAY_CPUS,
    gpu_id: options.GpuId = -1,
) -> None:
    """Find the entities in each text, and write them for a program, a spreadsheet or a tool."""
    from spacy.tokens import DocBin

    from ..annotation import rows, tagging
    from ..annotation.journal import Work, resuming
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
    tag = partial(rows.as_bytes, min_confidence=min_confidence, as_docs=bool(docbin))
    # A pickled doc would take its whole vocabulary along to a worker.
    texts = (record._replace(doc=None) for record in records)
    with ExitStack() as stack:
        mapper = stack.enter_context(ray_mapper(ray, ray_cpus, model, gpu_id))
        work: Work = partial(mapper, tag) if mapper else partial(map, partial(tag, nlp))
        if output:
            settings = [files_fingerprint(str(nlp.path)), tag.keywords]
            work = stack.enter_context(resuming(output, settings, work))
        results = counted(work(tagging.batches(texts)), "Annotating", "batches")
        if docbin:
            parts = (DocBin(store_user_data=True).from_bytes(data) for data in results)
            write_docbin(docbin, parts, user_data=True)
        else:
            write(
                chain.from_iterable(map(rows.from_bytes, results)), WRITERS[format], output, stdout
            )
    print_setup(format, nlp)
