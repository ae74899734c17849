import csv
import os
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import srsly
import typer
from openpyxl import Workbook
from timing.api import WAYS
from timing.commands import cost

from spacy_denkd.annotation.writers import WRITERS
from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import machine, markdown
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_json


def main(
    model: str,
    text: Annotated[str, typer.Argument(help="Articles. If they are too few, they come again.")],
    output: Path,
    articles: Annotated[list[int], typer.Option(help="How many. Repeats.")],
    text_column: str | None = None,
    only: Annotated[list[str] | None, typer.Option(help="One interface. Repeats.")] = None,
) -> None:
    """Time each way to use a pipeline, as a whole process, beside one that calls `nlp.pipe`."""
    reading = Reading.of([text], None, None, text_column)
    texts = [x.text for x in read_records(text, blank_pipeline(), reading, tags=False)]
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    )
    found: dict[str, dict[int, Any]] = {}
    for count in articles:
        with TemporaryDirectory() as name:
            write_inputs(Path(name), list(islice(cycle(texts), count)))
            for way, module, arguments in interfaces(model, Path(name)):
                if not only or way in ("nlp.pipe", *only):
                    found.setdefault(way, {})[count] = cost(*arguments, module=module)
    write_json(output, {"interfaces": found, "machine": machine()})
    rows = [
        [x, *("{seconds} s, {mb} MB".format(**z) for z in y.values())] for x, y in found.items()
    ]
    print(markdown(["articles", *map(str, articles)], rows))


def write_inputs(folder: Path, texts: Sequence[str]) -> None:
    rows = [("id", "text"), *enumerate(texts)]
    srsly.write_jsonl(folder / "in.jsonl", ({"id": i, "text": text} for i, text in rows[1:]))
    with (folder / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    sheet = (book := Workbook(write_only=True)).create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(folder / "in.xlsx")


def interfaces(model: str, folder: Path) -> Iterator[tuple[str, str, list[object]]]:
    """`evaluate` reads what `annotate` has written."""
    table, output = folder / "in.csv", ["--output", folder / "out"]
    yield from ((way, "timing.api", [way, model, folder / "in.jsonl"]) for way in WAYS)
    commands: dict[str, list[object]] = {}
    for kind in ("csv", "jsonl", "xlsx"):
        files = [folder / f"in.{kind}", "--output", folder / "out.jsonl"]
        commands[f"annotate from {kind}"] = [model, *files]
    for kind in WRITERS:
        commands[f"annotate to {kind}"] = [model, table, "--format", kind, *output]
    commands["annotate to a DocBin"] = [model, table, "--output", folder / "out.spacy"]
    commands["evaluate"] = [model, folder / "out.jsonl"]
    commands["pick"] = [model, table, *output, "--force"]
    commands["convert"] = [table, folder / "raw.spacy"]
    del commands["annotate to jsonl"]  # that is "annotate from csv"
    yield from ((way, "spacy_denkd", [way.split()[0], *x]) for way, x in commands.items())


if __name__ == "__main__":
    run_script(main)
