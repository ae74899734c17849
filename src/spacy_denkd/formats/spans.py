"""Entities that are given by their character offsets."""

import json
from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import Any

from spacy.tokens import Doc

from .lines import Line
from .reading import Request, Tally
from .text import tokenise

Offsets = tuple[int, int, str]


def doc_with_spans(
    line: Line, text: str | Doc, spans: list, request: Request, *, is_complete: bool = True
) -> Doc:
    """The words outside the spans are no entity or, unless `is_complete`, not annotated."""
    tokens = tokenise(line, text, request.nlp) if isinstance(text, str) else text
    text = tokens.text
    units = [] if max(text, default="") < "\U00010000" else _utf16_offsets(text)
    checked = [_checked(line, text, x, tokens, units, request.tally) for x in spans]
    # --ignore and --map may settle an overlap.
    kept = {(x[:2], new): x for x in checked if (new := request.labels(x[2]))}
    if ignored := sum(request.labels(label) is None for _, _, label in checked):
        request.tally.remark("Ignored {} entities", count=ignored)
    entities = sorted(kept.values())
    for (_, end, _), (start, later_end, _) in pairwise(entities):
        if start < end:
            raise line.fault(
                f'the span "{text[start:later_end]}" overlaps another. '
                "A word can be in one entity only: keep one of them, or --ignore its label."
            )
    if inside := sum(tokens.char_span(start, end) is None for start, end, _ in entities):
        request.tally.remark(
            "Split a token for {} span(s) that begin or end inside one", line, inside
        )
    doc = _cut(tokens, {edge for start, end, _ in entities for edge in (start, end)})
    found: list[Any] = [doc.char_span(*entity) for entity in entities]
    doc.set_ents(found, default="outside" if is_complete else "missing")
    return doc


def _checked(
    line: Line, text: str, span: Any, tokens: Doc, units: list[int], tally: Tally
) -> Offsets:
    start, end, label, quoted = _parts(line, span)

    def fits(start: int, end: int) -> bool:
        if quoted is None:
            return 0 <= start < end <= len(text) and tokens.char_span(start, end) is not None
        # Label Studio writes a line break in a span's text as \n.
        bare = ["".join(x.replace("\\n", "").split()) for x in (text[start:end], quoted)]
        return bare[0] == bare[1]

    if units and not fits(start, end):
        shifted = bisect_left(units, start), bisect_left(units, end)
        if fits(*shifted):
            tally.remark("Took the offsets of {} span(s) for a browser's UTF-16 units", line)
            start, end = shifted
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise line.fault(
            f"the span {start} to {end} is blank or outside the text, which has {len(text)} "
            "characters. Offsets count characters from 0, and the end is not included."
        )
    if quoted is not None and not fits(start, end):
        raise line.fault(
            f'the span {start} to {end} covers "{text[start:end][:80]}", and says that it is '
            f'"{quoted[:80]}". Correct its offsets or its text.'
        )
    covered = text[start:end]
    end = start + len(covered.rstrip())
    return end - len(covered.strip()), end, label


def _parts(line: Line, span: Any) -> tuple[int, int, str, str | None]:
    """Its offsets, its label, and its text if it gives that."""
    if isinstance(span, dict):
        named = {key.strip().lower().removesuffix("_offset"): x for key, x in span.items()}
        label = next((named[x] for x in ("label", "labels", "taxonomy", "type") if x in named), "")
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        if "taxonomy" in named and isinstance(label, list) and label:
            label = label[-1]  # a path from the taxonomy's root
        values = [named.get("start"), named.get("end"), label, named.get("text")]
        if isinstance(pair := named.get("span"), list):
            values = [*pair, label, named.get("text", named.get("name"))]
    else:
        values = [*span, None] if isinstance(span, list) else []
    match values:
        case [start, end, str(label), quoted] if label.strip():
            edges = [str(edge).strip().removesuffix(".0") for edge in (start, end)]
            if all(edge.removeprefix("-").isdecimal() and len(edge) < 20 for edge in edges):
                quoted = quoted if isinstance(quoted, str) else None
                return int(edges[0]), int(edges[1]), label.strip(), quoted
    raise line.fault(
        f"{json.dumps(span, default=str)[:80]} is not a span with one label. "
        'Spans look like {"start": 0, "end": 4, "label": "LOC"}.'
    )


def _utf16_offsets(text: str) -> list[int]:
    """Where each character begins for a browser, which counts an emoji as two."""
    return [0, *accumulate(1 + (character > "\uffff") for character in text)]


def _cut(tokens: Doc, edges: set[int]) -> Doc:
    """The same text, cut at these offsets as well."""
    words: list[str] = []
    spaces: list[bool] = []
    for token in tokens:
        cuts = [0, *(i for i in range(1, len(token)) if token.idx + i in edges), len(token)]
        words += [token.text[a:b] for a, b in pairwise(cuts)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    return Doc(tokens.vocab, words=words, spaces=spaces)
