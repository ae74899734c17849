import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError, check_range
from .common import check_not_edited, check_output_file, load_pipeline
from .options import Encoding, Force, Format, GpuId, InputFormat, JoinLines, Model, TextColumn

MAX_PICKED = 10_000


def pick(
    model: Model,
    text: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    n: Annotated[int, typer.Option("--n", help="How many sentences.")] = 100,
    label: Annotated[
        str | None, typer.Option(help="Look for this label, and mark no other.")
    ] = None,
    names: Annotated[str | None, typer.Option(help="A few names of --label, as a table.")] = None,
    patterns: Annotated[str | None, typer.Option(help="An EntityRuler's patterns for it.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="Sentences that are labelled already. Repeats.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Default: standard output.")] = None,
    force: Force = False,
    format: Format = None,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
    gpu_id: GpuId = -1,
) -> None:
    """Choose the sentences most worth labelling, with the model's entities filled in."""
    from ..annotation import picking, searching
    from ..annotation.writers import WRITERS, write_csv
    from ..corpora.lists import seeds_of
    from ..formats import read_records
    from ..formats.reading import Reading, listed
    from ..support.progress import counted
    from .output import choose_format, print_setup, write

    check_range("--n", n, 1, MAX_PICKED)
    if (names or patterns) and not label:
        raise DenkdError("--names and --patterns are the seeds of --label. Give that too.")
    inputs = list(filter(None, [text, names, patterns, *(exclude or [])]))
    reading = Reading.of(inputs, encoding, input_format, text_column, join_lines)
    output = None if output == Path("-") else output
    if output:
        check_output_file(output, model, *inputs)
        check_not_edited(output, force)
    format = choose_format(format, output)
    nlp = load_pipeline(model, gpu_id)
    done = (x for name in exclude or [] for x in read_records(name, nlp, reading, tags=False))
    excluded = picking.sentence_keys(done, nlp)
    records = counted(read_records(text, nlp, reading, tags=False), "Reading", "texts")
    search = None
    if label:
        first, records = searching.opening(records, nlp)
        seeds = seeds_of(label, listed(names), listed(patterns), nlp, reading, first)
        search = searching.Search(nlp, seeds, first)
    rows, seen = picking.pick(nlp, records, n, excluded, search)
    account = (
        f"Of {seen.total():,} sentences, {seen['excluded']:,} are in --exclude, and "
        f"{seen['unreadable']:,} have under {picking.MIN_WORDS} or over {picking.MAX_WORDS} words."
    )
    if not rows:
        raise DenkdError(f"{text} has no sentence to pick. {account} Give more text.")
    writer = partial(write_csv, whole_text=True) if format == "csv" else WRITERS[format]
    write(rows, writer, output, sys.stdout.buffer)
    words = sum(len(row.tokens) for row in rows)
    print(f"{account} Picked {len(rows):,}, with {words:,} tokens.", file=sys.stderr)
    print_setup(format, nlp, label)
