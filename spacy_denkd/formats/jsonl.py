"""JSON Lines: tokens with tags, text with spans (Prodigy, doccano), or text alone."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import logger

from .lines import Line
from .tagged import TAG_HINT, is_tag, tagged_doc
from .text import sentences, tokenise

_TAG_KEYS = ("ner_tags", "tags", "labels", "ner")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")

CharacterSpan = tuple[int, int, str]


def read_jsonl(lines: Iterable[Line], nlp: Language) -> Iterator[Doc]:
    inside_tokens: list[Line] = []
    for line in lines:
        if not line.text.strip():
            continue
        row = _parse(line)
        if row.get("answer", "accept") != "accept":
            continue
        text = row.get("text") if isinstance(row.get("text"), str) else None
        tags, spans = _first_list(row, _TAG_KEYS), _first_list(row, _SPAN_KEYS)
        words = row.get("tokens")
        if isinstance(words, list) and tags is not None and not _holds_spans(tags):
            if _check_tagged(line, words, tags):
                yield tagged_doc(nlp.vocab, words, tags, text)
        elif text is None:
            raise line.fault('the row needs "text", or "tokens" with "ner_tags".')
        elif spans is None and "answer" not in row:
            yield from sentences(line, text, nlp)
        elif spans or text.strip():
            tokens = tokenise(line, text, nlp)
            entities = _checked_spans(line, text, spans or [])
            inside_tokens += [line for a, b, _ in entities if tokens.char_span(a, b) is None]
            yield _with_entities(tokens, entities)
    if inside_tokens:
        where = inside_tokens[0]
        logger.warning(
            f"{where.path}: {len(inside_tokens)} span(s) begin or end inside a token, the first "
            f"on line {where.number}. They are kept, and their tokens are split."
        )


def _parse(line: Line) -> dict[str, Any]:
    try:
        row = json.loads(line.text)
        json.dumps(row, ensure_ascii=False).encode()  # half of a surrogate pair is not text
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "broken text")
        raise line.fault(f"this is not JSON ({cause}). Put one object on each line.") from error
    if not isinstance(row, dict):
        raise line.fault('this is not a JSON object. Put one on each line: {"text": "..."}.')
    return {key.strip().lower(): value for key, value in row.items()}


def _first_list(row: dict[str, Any], keys: tuple[str, ...]) -> list | None:
    """The first list under these keys that is not empty, else any that is."""
    lists = [row[key] for key in keys if isinstance(row.get(key), list)]
    return next((value for value in lists if value), lists[0] if lists else None)


def _holds_spans(values: list) -> bool:
    return any(isinstance(value, list | dict) for value in values)


def _check_tagged(line: Line, words: list, tags: list) -> bool:
    """Refuse what is not one tag for each word. Returns whether there are any words."""
    if len(words) != len(tags):
        raise line.fault(f"{len(words)} tokens have {len(tags)} tags. Give each token one tag.")
    for word, tag in zip(words, tags, strict=True):
        if not isinstance(word, str) or not word:
            raise line.fault(f"{json.dumps(word)} is not a token. Tokens are strings with text.")
        if isinstance(tag, int):
            raise line.fault(f"the tag {tag} is a number, whose meaning is unknown. {TAG_HINT}")
        if not is_tag(tag):
            raise line.fault(f"{json.dumps(tag)} is not a tag. {TAG_HINT}")
    return bool(words)


def _checked_spans(line: Line, text: str, spans: list) -> list[CharacterSpan]:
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


def _with_entities(tokens: Doc, entities: list[CharacterSpan]) -> Doc:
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
