"""brat's standoff format: a text, and beside it an .ann file with a line for each entity."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from .lines import Line
from .reading import Request
from .records import Record
from .spans import doc_with_spans

_ENTITY = re.compile(r"T\w*\s+(\S+) (\d{1,12}) (\d{1,12})((?:;\d{1,12} \d{1,12})*)(?:\t(.*))?")


def read_brat(text: Iterable[Line], notes: Iterable[Line], request: Request) -> Iterator[Record]:
    """A record for each line of the text."""
    lines = list(text)
    # brat counts the carriage returns of a Windows file, which `lines` no longer have.
    starts = [[0, *accumulate(len(x.text) + width for x in lines)] for width in (1, 2)]
    spans: dict[int, list[dict[str, Any]]] = {}
    for note in notes:
        if not note.text.strip():
            continue
        if not note.text.startswith("T"):
            request.tally.remark("Left out {} annotation(s) that are no entities", note)
            continue
        match = _ENTITY.fullmatch(note.text.strip())
        if not match or match[4]:
            raise note.fault(
                "this is not an entity in one piece. Those look like: T1<tab>LOC 3 7<tab>Lima"
            )
        for offsets in starts:
            i = bisect_right(offsets, int(match[2])) - 1
            start, end = int(match[2]) - offsets[i], int(match[3]) - offsets[i]
            covered = lines[i].text[start:end] if i < len(lines) else ""
            if len(covered) == end - start > 0 and covered.strip() == (match[5] or covered).strip():
                spans.setdefault(i, []).append({"start": start, "end": end, "label": match[1]})
                break
        else:
            raise note.fault(
                f'the text does not have "{match[5] or ""}" from {match[2]} to {match[3]}. '
                "Give the .txt file as it was annotated."
            )
    for i, line in enumerate(lines):
        if line.text.strip():
            request.tally.read["line(s) with brat's annotations"] += 1
            yield Record.of(line, doc_with_spans(line, line.text, spans.get(i, []), request))
