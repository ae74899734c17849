"""Rows of JSON Lines or of a data set: tokens with tags, text with spans, or text alone."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import logger

from .lines import Line
from .records import Record
from .tagged import TAG_HINT, is_tag, tagged_doc
from .text import tokenise

_TAG_KEYS = ("ner_tags", "tags", "labels", "ner")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")

Offsets = tuple[int, int, str]


def read_rows(
    rows: Iterable[tuple[Line, dict[str, Any]]], nlp: Language, *, tags: bool
) -> Iterator[Record]:
    """Without `tags`, every row is kept and its annotation is not looked at."""
    first_inside, inside = None, 0
    for line, fields in rows:
        row = {key.strip().lower(): value for key, value in fields.items()}
        if tags and row.get("answer", "accept") != "accept":
            continue
        text = row.get("text") if isinstance(row.get("text"), str) else None
        words = row.get("tokens") if isinstance(row.get("tokens"), list) else None
        word_tags, spans = _annotation(row) if tags else (None, None)
        if words is not None and (text is None or word_tags is not None):
            yield Record.of(line, _tagged(line, words, word_tags, text, nlp), fields)
        elif text is None:
            raise line.fault('the row needs "text", or "tokens" with "ner_tags".')
        elif spans is None:
            yield Record(line, text, None, fields)
        else:
            tokens = tokenise(line, text, nlp)
            entities = _checked_spans(line, text, spans)
            if count := sum(tokens.char_span(start, end) is None for start, end, _ in entities):
                first_inside, inside = first_inside or line, inside + count
            yield Record.of(line, _with_entities(tokens, entities), fields)
    if first_inside:
        logger.warning(
            f"{first_inside.file}: {inside:,} span(s) begin or end inside a token, the first on "
            f"{first_inside.unit} {first_inside.number}. They are kept, and their tokens are split."
        )


def _annotation(row: dict[str, Any]) -> tuple[list | None, list | None]:
    """A row's tags, or else its spans."""
    spans = row.get("spans")
    # `denkd annotate` keeps its input's fields, so its spans outrank the labels that came in.
    if "text" in row and isinstance(spans, list) and not any(isinstance(x, str) for x in spans):
        return None, spans
    tags = _first_list(row, _TAG_KEYS)
    if "tokens" in row and tags is not None and not any(isinstance(x, list | dict) for x in tags):
        return tags, None
    spans = _first_list(row, _SPAN_KEYS)
    return None, [] if spans is None and "answer" in row else spans


def _first_list(row: dict[str, Any], keys: tuple[str, ...]) -> list | None:
    """The first list under these keys that is not empty, else any that is."""
    lists = [row[key] for key in keys if isinstance(row.get(key), list)]
    return next((value for value in lists if value), lists[0] if lists else None)


def _tagged(line: Line, words: list, tags: list | None, text: str | None, nlp: Language) -> Doc:
    if tags is not None and len(words) != len(tags):
        raise line.fault(f"{len(words)} tokens have {len(tags)} tags. Give each token one tag.")
    for word in words:
        if not isinstance(word, str) or not word:
            raise line.fault(f"{json.dumps(word)} is not a token. Tokens are strings with text.")
    for tag in tags or []:
        if isinstance(tag, int):
            raise line.fault(f"the tag {tag} is a number, whose meaning is unknown. {TAG_HINT}")
        if not is_tag(tag):
            raise line.fault(f"{json.dumps(tag)} is not a tag. {TAG_HINT}")
    return tagged_doc(nlp.vocab, words, tags, text) if words else Doc(nlp.vocab)


def _checked_spans(line: Line, text: str, spans: list) -> list[Offsets]:
    entities = set()
    for span in spans:
        match span:
            case (
                {"start": int(start), "end": int(end), "label": str(label)}
                | {"start_offset": int(start), "end_offset": int(end), "label": str(label)}
                | [int(start), int(end), str(label)]
            ) if label.strip():
                pass
            case _:
                raise line.fault(
                    f"{json.dumps(span)[:80]} is not a span. "
                    'Spans look like {"start": 0, "end": 4, "label": "LOC"}.'
                )
        if not 0 <= start < end <= len(text) or not text[start:end].strip():
            raise line.fault(
                f"the span {start} to {end} is blank or outside the text, which has {len(text)} "
                "characters. Offsets count characters from 0, and the end is not included."
            )
        covered = text[start:end]
        end = start + len(covered.rstrip())
        entities.add((end - len(covered.strip()), end, label.strip()))
    ordered = sorted(entities)
    for (_, end, _), (start, later_end, _) in pairwise(ordered):
        if start < end:
            raise line.fault(
                f'the span "{text[start:later_end]}" overlaps another. '
                "A word can be in one entity only: keep one of them."
            )
    return ordered


def _with_entities(tokens: Doc, entities: list[Offsets]) -> Doc:
    """The same text, cut at the entities' edges as well, with those entities."""
    edges = {edge for start, end, _ in entities for edge in (start, end)}
    words: list[str] = []
    spaces: list[bool] = []
    for token in tokens:
        cuts = [0, *(i for i in range(1, len(token)) if token.idx + i in edges), len(token)]
        words += [token.text[a:b] for a, b in pairwise(cuts)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    doc = Doc(tokens.vocab, words=words, spaces=spaces)
    doc.ents = [doc.char_span(*entity) for entity in entities]  # type: ignore[misc]
    return doc
