"""Tagged texts in the forms that people and their annotation tools open."""

import csv
import json
import re
from codecs import BOM_UTF8, getwriter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any
from xml.sax.saxutils import quoteattr

from ..formats.corrections import FORMULA
from ..formats.records import without_names
from ..formats.tools import SPAN_KEYS
from .rows import Tagged
from .tagging import CharacterSpan

Writer = Callable[[Iterable[Tagged], IO[bytes]], None]

_CONTEXT_CHARACTERS = 80
_NUMBER = re.compile(r"[-+]?[\d.,]+")
# Fields that a tool would take for its own annotation, beside the one that we give it.
_ANNOTATION = {*SPAN_KEYS, "tokens", "tags", "ner_tags", "answer"}


def _json(value: Any, *, escaped: bool = False) -> bytes:
    # A data set's row may hold dates and other values that JSON has no type for.
    return json.dumps(value, ensure_ascii=escaped, default=str).encode()


def _write_lines(
    rows: Iterable[Tagged], file: IO[bytes], *, form: Callable, escaped: bool = False
) -> None:
    for tagged in rows:
        file.write(_json(form(tagged), escaped=escaped) + b"\n")
        file.flush()


def _metadata(tagged: Tagged) -> dict[str, Any]:
    return {**without_names(tagged.fields, _ANNOTATION), "uncertainty": tagged.uncertainty}


def _doccano(tagged: Tagged) -> dict[str, Any]:
    # Its export has an "id" of its own, and ours would take that one's place.
    fields = without_names(_metadata(tagged), ["id"])
    return {**fields, "text": tagged.text, "label": [x[:3] for x in tagged.entities]}


def _prodigy(tagged: Tagged) -> dict[str, Any]:
    """With our tokens, because Prodigy refuses a span that its own would cut."""
    text = tagged.text
    tokens = [
        {"text": text[a:b], "start": a, "end": b, "id": i, "ws": text[b : b + 1].isspace()}
        for i, (a, b) in enumerate(tagged.tokens)
    ]
    starts, ends = ({edges[side]: i for i, edges in enumerate(tagged.tokens)} for side in (0, 1))
    spans = [
        {"start": a, "end": b, "label": label, "token_start": starts[a], "token_end": ends[b]}
        for a, b, label, _ in tagged.entities
        if a in starts and b in ends
    ]
    return {"text": text, "tokens": tokens, "spans": spans, "meta": _metadata(tagged)}


def _write_label_studio(rows: Iterable[Tagged], file: IO[bytes]) -> None:
    file.write(b"[")
    for i, tagged in enumerate(rows):
        regions = [
            {
                **{"id": f"e{n}", "from_name": "label", "to_name": "text", "type": "labels"},
                "value": {"start": a, "end": b, "text": tagged.text[a:b], "labels": [label]},
            }
            for n, (a, b, label, _) in enumerate(tagged.entities)
        ]
        guess = {
            "model_version": "denkd",
            "score": 1 - (tagged.uncertainty or 0),
            "result": regions,
        }
        task = {"data": {**_metadata(tagged), "text": tagged.text}, "predictions": [guess]}
        file.write((b",\n" if i else b"\n") + _json(task))
    file.write(b"\n]\n")


def label_studio_config(labels: Iterable[str]) -> str:
    choices = "".join(f"    <Label value={quoteattr(label)}/>\n" for label in labels)
    return (
        f'<View>\n  <Labels name="label" toName="text">\n{choices}  </Labels>\n'
        '  <Text name="text" value="$text"/>\n</View>'
    )


def _write_conll(rows: Iterable[Tagged], file: IO[bytes]) -> None:
    for tagged in rows:
        lines = [f"# text = {' '.join(tagged.text.split())}"]
        entities = tagged.entities[::-1]
        for start, end in tagged.tokens:
            while entities and entities[-1].end <= start:
                entities.pop()
            tag = "O"
            if entities and entities[-1].start <= start:
                tag = f"{'B' if entities[-1].start == start else 'I'}-{entities[-1].label}"
            token = " ".join(tagged.text[start:end].split())  # an HTML tag may hold a line break
            lines.append(f"{token}\t{tag}")
        if tagged.tokens:
            file.write("\n".join(lines).encode() + b"\n\n")


def write_csv(rows: Iterable[Tagged], file: IO[bytes], *, whole_text: bool = False) -> None:
    """One entity to a row, and an empty one for a text that has none."""
    ours = ["entity", "label", "start", "end", "confidence", "uncertainty"]
    ours.append("text" if whole_text else "context")
    theirs: dict[str, None] = {}
    # The header needs the fields of every row, so the rows wait on disk.
    with TemporaryFile() as spool:
        for number, tagged in enumerate(rows, 1):
            fields = without_names(tagged.fields, ("row", *ours))
            theirs |= dict.fromkeys(fields)
            cells = [dict(zip(ours, x, strict=True)) for x in _entity_cells(tagged, whole_text)]
            spool.write(_json([{"row": number, **fields}, cells]) + b"\n")
        spool.seek(0)
        names = ["row", *theirs, *ours]
        file.write(BOM_UTF8)  # without it, Excel takes the text for another encoding
        writer = csv.writer(getwriter("utf-8")(file))
        writer.writerow(map(_cell, names))
        for fields, cells in map(json.loads, spool):
            writer.writerows([_cell((fields | own).get(name)) for name in names] for own in cells)


def _entity_cells(tagged: Tagged, whole_text: bool) -> Iterator[list[Any]]:
    text, doubt = tagged.text, tagged.uncertainty and round(tagged.uncertainty, 4)
    for start, end, label, confidence in tagged.entities or [CharacterSpan(0, 0, "")]:
        around = text[max(0, start - _CONTEXT_CHARACTERS) : end + _CONTEXT_CHARACTERS]
        edges = (start, end) if label else (None, None)
        confidence = confidence and round(confidence, 4)
        shown = text if whole_text else " ".join(around.split())
        yield [text[start:end], label, *edges, confidence, doubt, shown]


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return _json(value).decode()
    is_formula = isinstance(value, str) and FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


WRITERS: dict[str, Writer] = {
    "jsonl": partial(_write_lines, form=Tagged.row),
    "csv": write_csv,
    "conll": _write_conll,
    "label-studio": _write_label_studio,
    # doccano guesses a file's encoding, and takes a short one in UTF-8 for Windows'.
    "doccano": partial(_write_lines, form=_doccano, escaped=True),
    "prodigy": partial(_write_lines, form=_prodigy),
}
