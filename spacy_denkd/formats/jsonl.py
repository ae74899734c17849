import json
from collections.abc import Iterable, Iterator
from typing import Any

from .lines import Line


def parse_jsonl(lines: Iterable[Line]) -> Iterator[tuple[Line, dict[str, Any]]]:
    """The object on each line that is not blank."""
    for line in lines:
        if not line.text.strip():
            continue
        try:
            row = json.loads(line.text)
            json.dumps(row, ensure_ascii=False).encode()  # half of a surrogate pair is not text
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "broken text")
            raise line.fault(f"this is not JSON ({cause}). Put one object on each line.") from error
        if not isinstance(row, dict):
            raise line.fault('this is not a JSON object. Put one on each line: {"text": "..."}.')
        yield line, row
