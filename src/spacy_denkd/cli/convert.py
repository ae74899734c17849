from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import DenkdError
from .common import check_output_file
from .options import Encoding, Ignore, InputFormat, JoinLines, Map, TextColumn

if TYPE_CHECKING:
    from spacy.tokens import Doc


def convert(
    input: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    output: Annotated[Path, typer.Argument(help="The .spacy file to write.")],
    lang: Annotated[
        str, typer.Option(help="The language to take from a data set that has several.")
    ] = "xx",
    map: Map = None,
    ignore: Ignore = None,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
) -> None:
    """Write a labelled or raw file as a DocBin."""
    from ..formats import read_docs
    from ..formats.docbin import DOCBIN_LIMIT, write_docbin
    from ..formats.reading import Reading
    from ..pipeline.tokenizer import blank_pipeline

    if output.suffix != ".spacy":
        raise DenkdError(f"{output} must end in .spacy, or spaCy's readers will skip it.")
    check_output_file(output, input)
    reading = Reading.of([input], encoding, input_format, text_column, join_lines, map, ignore)

    def docs() -> Iterator[Doc]:
        yield from read_docs(input, blank_pipeline(lang), reading, lang=lang, limit=DOCBIN_LIMIT)
        reading.labels.check_used()

    count = write_docbin(output, docs())
    print(f"Wrote {count:,} docs to {output}")
