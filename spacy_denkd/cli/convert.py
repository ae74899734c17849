from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError
from ..formats import read_docs
from ..formats.docbin import write_docbin
from ..pipeline.tokenizer import blank_pipeline
from .common import check_output_file
from .options import Encoding


def convert(
    input: Annotated[str, typer.Argument(help="Text in any format, or - for standard input.")],
    output: Annotated[Path, typer.Argument(help="The .spacy file to write.")],
    lang: Annotated[
        str, typer.Option(help="The language to take from a data set that has several.")
    ] = "xx",
    encoding: Encoding = "utf-8",
) -> None:
    """Write a labelled or raw file as a DocBin."""
    if output.suffix != ".spacy":
        raise DenkdError(f"{output} must end in .spacy, or spaCy's readers will skip it.")
    check_output_file(output, input)
    count = write_docbin(output, read_docs(input, blank_pipeline(lang), encoding, lang=lang))
    print(f"Wrote {count:,} docs to {output}")
