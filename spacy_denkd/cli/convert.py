from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError
from ..formats import read_docs
from ..formats.docbin import write_docbin
from ..pipeline.tokenizer import blank_pipeline
from .running import Encoding, check_apart


def convert(
    input: Annotated[Path, typer.Argument(help="Columns, JSON Lines, raw text or a DocBin.")],
    output: Annotated[Path, typer.Argument(help="The .spacy file to write.")],
    lang: Annotated[str, typer.Option(help="The text's language code. Any is accepted.")] = "xx",
    encoding: Encoding = "utf-8",
) -> None:
    """Write a labelled or raw file as a DocBin."""
    if output.suffix != ".spacy":
        raise DenkdError(f"{output} must end in .spacy, or spaCy's readers will skip it.")
    check_apart(input, output)
    count = write_docbin(output, read_docs(input, blank_pipeline(lang), encoding))
    print(f"Wrote {count:,} docs to {output}")
