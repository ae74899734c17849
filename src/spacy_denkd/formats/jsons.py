"""The rows of JSON Lines, or of one JSON array."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .lines import Line

# An array is read whole, and takes several times its size in memory.
MAX_ARRAY_CHARACTERS = 200_000_000

Rows = Iterator[tuple[Line, dict[str, Any]]]


def looks_like_json(head: Sequence[Line]) -> bool:
    start = "".join("".join(line.text[:200] for line in head[:3]).split())
    return start.startswith(('{"', '[{"'))


def parse_json(head: Sequence[Line], lines: Iterable[Line]) -> Rows:
    first = head[0].text.strip()
    is_pair = first.startswith('["') and first.endswith("}]")
    if first == "{" or (first.startswith("[") and not is_pair):
        yield from _whole(head[0], lines)
    else:
        for line in lines:
            if line.text.strip():
                yield from ((line, _row(line, x)) for x in _listed(_parsed(line, line.text)))


def _whole(first: Line, lines: Iterable[Line]) -> Rows:
    parts, size = [], 0
    for line in lines:
        if (size := size + len(line.text) + 1) > MAX_ARRAY_CHARACTERS:
            raise line.fault(
                f"a JSON array may have {MAX_ARRAY_CHARACTERS:,} characters. Save it as JSON Lines."
            )
        parts.append(line.text)
    rows = _parsed(first, "\n".join(parts))
    for number, row in enumerate(rows if isinstance(rows, list) else _listed(rows), 1):
        line = Line(first.file, number, unit="row")
        yield line, _row(line, row)


def _parsed(line: Line, text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False).encode()  # half of a surrogate pair is not text
    except (ValueError, RecursionError) as error:
        place = line._replace(number=line.number + getattr(error, "lineno", 1) - 1)
        raise place.fault(
            f"this is not JSON ({getattr(error, 'msg', 'broken text')}). "
            "Give one object on each line, or one array of objects."
        ) from error
    return value


def _listed(value: Any) -> list[Any]:
    """NER Annotator keeps all the rows in one object, with a null for each text that it skipped."""
    match value:
        case {"classes": list(), "annotations": list(rows)}:
            return [row for row in rows if row]
    return [value]


def _row(line: Line, value: Any) -> dict[str, Any]:
    match value:
        case dict():
            return value
        case str():
            return {"text": value}
        case [str(text), dict(annotation)]:  # spaCy's older training data
            return {**annotation, "text": text}
    raise line.fault('this is not a JSON object. Rows look like {"text": "..."}.')
