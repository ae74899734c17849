from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from spacy.tokens import Doc

from .lines import Line


class Record(NamedTuple):
    """What every reader gives: a line, a paragraph, a row or a sentence."""

    line: Line  # where it begins
    text: str
    doc: Doc | None = None  # its tokens and entities, if the file gives either
    fields: Mapping[str, Any] = {}  # a row as it was written

    @property
    def is_labelled(self) -> bool:
        return self.doc is not None and len(self.doc) > 0 and self.doc.has_annotation("ENT_IOB")

    @classmethod
    def of(cls, line: Line, doc: Doc, fields: Mapping[str, Any] | None = None) -> "Record":
        return cls(line, doc.text, doc, fields or {})


def without_names(fields: Mapping[str, Any], ours: Collection[str]) -> dict[str, Any]:
    """The same fields, with input_ before each name that we are about to use ourselves."""
    renamed: dict[str, Any] = {}
    for key, value in fields.items():
        if key.strip().lower() in ours:
            while (key := f"input_{key}") in fields or key in renamed:
                pass
        renamed[key] = value
    return renamed
