"""Where `annotate` and `pick` write, and in which format."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from spacy.language import Language

from ..annotation.rows import Tagged
from ..annotation.tagging import entity_labels
from ..annotation.writers import WRITERS, Writer, label_studio_config
from ..errors import DenkdError, check_choice
from ..support.files import replacing

_BY_SUFFIX = {".csv": "csv", ".conll": "conll"}
_UNWRITTEN = (".gz", ".bz2", ".xz", ".zip", ".tsv", ".xlsx", ".parquet", ".spacy")


def choose_format(format: str | None, output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    chosen = (format or _BY_SUFFIX.get(suffix, "jsonl")).lower()
    check_choice("--format", chosen, tuple(WRITERS))
    if _BY_SUFFIX.get(suffix, chosen) != chosen or (
        suffix in _UNWRITTEN and (chosen, suffix) != ("conll", ".tsv")
    ):
        usual = {"label-studio": "json", "doccano": "jsonl", "prodigy": "jsonl"}.get(chosen, chosen)
        raise DenkdError(
            f"{output} would hold plain {chosen}. End it in .{usual}, or set --format."
        )
    return chosen


def write(rows: Iterable[Tagged], writer: Writer, output: Path | None, stdout: IO[bytes]) -> None:
    if output is None:
        return writer(rows, stdout)
    output.parent.mkdir(parents=True, exist_ok=True)
    # This file has no name, so a command that is killed leaves nothing behind.
    with TemporaryFile(dir=output.parent) as spool:
        writer(rows, spool)
        spool.seek(0)
        with replacing(output) as temporary, temporary.open("wb") as file:
            shutil.copyfileobj(spool, file)


def print_setup(format: str, nlp: Language, label: str | None = None) -> None:
    if format == "label-studio":
        config = label_studio_config([label] if label else sorted(entity_labels(nlp)))
        print(f"Give the project this labelling config:\n{config}", file=sys.stderr)
