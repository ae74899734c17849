"""A pipeline's entities for a stream of records, as character offsets."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.docbin import without_annotation
from ..formats.records import Record
from ..formats.text import tokenise
from ..pipeline.recogniser import Recogniser
from ..support.batching import by_size

# A batch is bounded by its text and not by its docs, so that long ones cost no more memory.
# Smaller ones leave threads idle at their ends, and make the same words again in each memory zone.
_BATCH_CHARACTERS = 50_000


class CharacterSpan(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float | None = None


def annotate(
    nlp: Language, records: Iterable[Record], *, keep_tokens: bool = False
) -> Iterator[tuple[Record, Doc]]:
    """Each record with its prediction. The text is tokenised anew, unless `keep_tokens`.

    A doc must not be kept: its words leave the vocabulary with its batch, so memory stays level.
    """
    for batch in batches(records):
        with nlp.memory_zone():
            docs = [
                without_annotation(record.doc, nlp.vocab)
                if keep_tokens and record.doc is not None
                else tokenise(record.line, record.text, nlp)
                for record in batch
            ]
            yield from zip(batch, nlp.pipe(docs), strict=True)


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    return by_size(records, lambda record: 1 + len(record.text), _BATCH_CHARACTERS)


def entities_of(doc: Doc, nlp: Language) -> list[CharacterSpan]:
    """An entity has no confidence if a component of another kind found it."""
    names = [f"{student.extension_prefix}confidence" for student in students(nlp)]
    found = []
    for span in doc.ents:
        values = (value for name in names if (value := span._.get(name)) is not None)
        found.append(CharacterSpan(span.start_char, span.end_char, span.label_, next(values, None)))
    return found


def students(nlp: Language) -> list[Recogniser]:
    return [component for _, component in nlp.pipeline if isinstance(component, Recogniser)]


def finders(nlp: Language) -> list[str]:
    """The names of the components that set entities."""
    return [name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns]


def entity_labels(nlp: Language) -> set[str]:
    return {label for name in finders(nlp) for label in nlp.pipe_labels.get(name, ())}
