"""Rows of JSON, a table or a data set: tokens with tags, text with spans, or text alone."""

import ast
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from spacy.tokens import Doc

from ..errors import DenkdError
from .lines import Line
from .reading import Request, Tally
from .records import Record, without_names
from .spans import doc_with_spans
from .tagged import TagReader, is_tag, tagged_doc
from .tools import SPAN_KEYS, Row, Verdict, task_data, verdict

_TAG_KEYS = ("ner_tags", "tags", "labels", "ner")
_ENTITY_KEYS = ("entities", "ents", "ner", "spans", "annotations")
_NO_LABELS = ("tokens", "predictions")
_ROWS_TO_FIND_TEXT = 1000


def read_rows(rows: Iterable[tuple[Line, Row]], request: Request) -> Iterator[Record]:
    tally, read_tag = request.tally, TagReader(request.tally)
    wanted = [name.strip().lower() for name in request.text_columns]
    has_text, lacking = False, None
    for number, (line, whole) in enumerate(rows, 1):
        fields = task_data(whole) or whole
        row = {key.strip().lower(): _unpacked(key, value) for key, value in fields.items()}
        if "tokenized_text" in row:  # GLiNER's name for them
            row["tokens"] = row["tokenized_text"]
        keys = wanted if row.keys() & set(wanted) else ["text"]
        has_text = has_text or bool(row.keys() & {*keys, "tokens"})
        if not has_text:
            lacking = lacking or no_text_column(line, list(fields), request)
            if number == _ROWS_TO_FIND_TEXT:
                break
        if wanted and keys != wanted and "text" in row:
            tally.remark('Read "text" in {} row(s) that lack the --text-column', line)
        decided = verdict(line, row if fields is whole else whole, tally) if request.tags else None
        if decided and decided.spans is None:
            continue
        has_several = request.tags and len(keys) > 1
        if has_several and (decided.spans if decided else _spans(line, row, tally)):
            raise line.fault("the row's entities belong to one text. Give one --text-column.")
        others = {key: value for key, value in fields.items() if key.strip().lower() not in keys}
        for key in keys:
            own = others if len(keys) == 1 else {**without_names(others, ["column"]), "column": key}
            text = _text(line, row.get(key), key)
            annotation = row if request.tags and len(keys) == 1 else {"tokens": row.get("tokens")}
            doc = _doc(line, text, annotation, decided, read_tag, request)
            if request.tags and not decided and not (doc is not None and doc.ents):
                is_read = doc is not None and doc.has_annotation("ENT_IOB")
                spans = _spans(line, row, Tally()) if is_read else None
                _check_no_labels(line, row if fields is whole else whole, spans)
            if doc is not None:
                tally.read["row(s)"] += 1
                yield Record.of(line, doc, own)
            elif text is not None:
                tally.read["row(s)"] += 1
                yield Record(line, text, None, own)
            else:
                tally.remark(f'Left out {{}} row(s) with no "{key}"', line)
    if lacking and not has_text:
        raise lacking


def no_text_column(line: Line, names: list[str], request: Request) -> DenkdError:
    wanted = " and ".join(f'"{name}"' for name in request.text_columns or ["text"])
    return line.fault(
        f"there is no column {wanted}, and no tokens with tags. The columns are: "
        f"{', '.join(names)[:200]}. Name the text's with --text-column. "
        "For plain lines of text, give --input-format text."
    )


def _unpacked(key: str, value: Any) -> Any:
    """A table holds a list as text: as JSON, or as pandas writes it."""
    is_list = key.strip().lower() in (*_TAG_KEYS, *SPAN_KEYS, "spans", "tokens", "tokenized_text")
    if is_list and isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        # numpy writes no commas, and Python would join such strings into one.
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value.replace("' '", "', '").replace("'\n '", "', '"))
    return value


def _text(line: Line, value: Any, key: str) -> str | None:
    if isinstance(value, list | dict):
        raise line.fault(f'"{key}" is a list or an object. It must be a text.')
    return None if value is None or value != value else str(value)  # pandas writes NaN


def _doc(
    line: Line,
    text: str | None,
    row: Row,
    decided: Verdict | None,
    read_tag: TagReader,
    request: Request,
) -> Doc | None:
    """A row's tokens and entities, if it gives either."""
    words = row["tokens"] if isinstance(row.get("tokens"), list) else None
    tags = next(iter(_lists(row, _TAG_KEYS, nested=False)), None) if words is not None else None
    by_word = "tokenized_text" in row and _lists(row, ["ner"], nested=True)
    if (
        words is not None
        and not (decided and text)
        and (by_word or text is None or tags is not None)
    ):
        tags = None if by_word else tags
        if tags is not None and len(words) != len(tags):
            raise line.fault(f"{len(words)} tokens have {len(tags)} tags. Give each token one tag.")
        for word in words:
            if not isinstance(word, str) or not word:
                raise line.fault(f"{word!r} is not a token. Tokens are strings with text.")
        parsed = None if tags is None else [read_tag(line, tag) for tag in tags]
        vocab = request.nlp.vocab
        doc = tagged_doc(vocab, words, parsed, text) if words else Doc(vocab)
        if not by_word:
            return doc
        return doc_with_spans(line, doc, [_of_words(line, x, doc) for x in by_word[0]], request)
    spans, is_complete = decided or (_spans(line, row, request.tally), True)
    if text is None or spans is None:
        return None
    return doc_with_spans(line, text, spans, request, is_complete=is_complete)


def _of_words(line: Line, span: Any, doc: Doc) -> list[Any]:
    """GLiNER gives the numbers of an entity's first and last word."""
    match span:
        case [int(first), int(last), label] if 0 <= first <= last < len(doc):
            return [doc[first].idx, doc[last].idx + len(doc[last]), label]
    raise line.fault(f'{str(span)[:80]} is not a span of the words. Those look like [0, 1, "PER"].')


def _check_no_labels(line: Line, row: Row, spans: list | None) -> None:
    """Labels in a form that we do not know must not pass for a text without entities."""
    tags = _lists(row, _TAG_KEYS, nested=False) if "tokens" in row else []
    for key, value in row.items():
        is_read = spans is not None and (value is spans or key == "spans")  # or was replaced
        if is_read or any(value is x for x in tags) or key.startswith(("input_", *_NO_LABELS)):
            continue
        is_named = key in _ENTITY_KEYS and isinstance(value, list | dict) and len(value)
        if is_named or _holds_labels(value):
            raise line.fault(
                f'"{key}" looks like labels, in a form that cannot be read. Give "text" with '
                '"spans" such as {"start": 0, "end": 4, "label": "LOC"}, or "tokens" with "tags".'
            )


def _holds_labels(value: Any, depth: int = 6) -> bool:
    match value:
        case [int(), int(), str()] | {"start": int(), "end": int()} | {"start_offset": int()}:
            return True
        case list() if "O" in value and all(isinstance(x, str) and is_tag(x) for x in value):
            return set(value) != {"O"}
        case list() | dict() if depth:
            inner = value.values() if isinstance(value, dict) else value
            return any(_holds_labels(x, depth - 1) for x in inner)
    return False


def _spans(line: Line, row: Row, tally: Tally) -> list | None:
    """A tool carries the `spans` that we gave it along, beside the field that a person edited."""
    edited, ours = _lists(row, SPAN_KEYS, nested=True), _lists(row, ["spans"], nested=True)
    if edited and ours and ours[0]:
        tally.remark('Left out the "spans" of {} row(s) that have labels of their own', line)
    # Label Studio's short export has no label field where the person found nothing.
    return next(iter(edited or ([[]] if row.get("annotation_id") else ours)), None)


def _lists(row: Row, keys: Iterable[str], *, nested: bool) -> list[list]:
    """Those under these keys that hold spans if `nested`, or else tags. Empty ones come last."""
    lists = [value for key in keys if isinstance(value := row.get(key), list)]
    fitting = [x for x in lists if not x or any(isinstance(y, list | dict) for y in x) == nested]
    return sorted(fitting, key=lambda values: not values)
