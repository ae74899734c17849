"""The row that a text and its entities become, in every output format."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.docbin import new_docbin
from ..formats.records import Record, without_names
from .tagging import CharacterSpan, annotate, entities_of, students


class Tagged(NamedTuple):
    """It holds no `Doc`, so it outlives the pipeline's memory zone."""

    fields: dict[str, Any]
    text: str
    entities: list[CharacterSpan]
    uncertainty: float | None
    tokens: list[tuple[int, int]]  # offsets, without the blank ones

    @classmethod
    def of(cls, record: Record, doc: Doc, nlp: Language) -> "Tagged":
        doubts = [doc._.get(f"{x.extension_prefix}uncertainty") for x in students(nlp)]
        places = doc.to_array(["IDX", "LENGTH", "IS_SPACE"]).tolist()
        tokens = [(start, start + length) for start, length, is_space in places if not is_space]
        entities = entities_of(doc, nlp)
        return cls(
            other_fields(record),
            doc.text,
            entities,
            max((x for x in doubts if x is not None), default=None),
            tokens,
        )

    def row(self) -> dict[str, Any]:
        spans = [{**x._asdict(), "text": self.text[x.start : x.end]} for x in self.entities]
        return {**self.fields, "text": self.text, "spans": spans, "uncertainty": self.uncertainty}


def other_fields(record: Record) -> dict[str, Any]:
    """A column called "text" is among them if --text-column named another."""
    return without_names(record.fields, ("text", "spans", "uncertainty"))


def as_bytes(
    nlp: Language, batch: list[Record], *, min_confidence: float | None, as_docs: bool
) -> bytes:
    """The tagged batch, as a DocBin or for `from_bytes`. So it can be stored, or sent by Ray."""
    for student in students(nlp) if min_confidence is not None else ():
        student.min_confidence = min_confidence or 0
    if not as_docs:
        return _json([Tagged.of(record, doc, nlp) for record, doc in annotate(nlp, batch)]).encode()
    docbin = new_docbin(user_data=True)
    for record, doc in annotate(nlp, batch):
        if fields := other_fields(record):
            doc.user_data["fields"] = _json(fields)
        docbin.add(doc)
    return docbin.to_bytes()


def from_bytes(data: bytes) -> Iterator[Tagged]:
    for fields, text, entities, *rest in json.loads(data):
        yield Tagged(fields, text, [CharacterSpan(*entity) for entity in entities], *rest)


def _json(value: Any) -> str:
    # A data set's row may hold dates and other values that JSON has no type for.
    return json.dumps(value, ensure_ascii=False, default=str)
