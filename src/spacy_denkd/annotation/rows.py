"""The row that a text and its entities become, in every output format."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.records import Record, without_names
from .tagging import CharacterSpan, entities_of, students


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
        tokens = [(t.idx, t.idx + len(t)) for t in doc if not t.is_space]
        entities = entities_of(doc, nlp)
        return cls(other_fields(record), doc.text, entities, max(doubts, default=None), tokens)

    @classmethod
    def restored(cls, record: Record, found: Sequence[Any]) -> "Tagged":
        """From its last three parts, as plain lists."""
        entities = [CharacterSpan(*entity) for entity in found[0]]
        return cls(other_fields(record), record.text, entities, *found[1:])

    def row(self) -> dict[str, Any]:
        spans = [{**x._asdict(), "text": self.text[x.start : x.end]} for x in self.entities]
        return {**self.fields, "text": self.text, "spans": spans, "uncertainty": self.uncertainty}


def other_fields(record: Record) -> dict[str, Any]:
    """A column called "text" is among them if --text-column named another."""
    return without_names(record.fields, ("text", "spans", "uncertainty"))


def with_fields(record: Record, doc: Doc) -> Doc:
    if fields := other_fields(record):
        doc.user_data["fields"] = json.dumps(fields, ensure_ascii=False, default=str)
    return doc
