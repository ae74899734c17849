"""The table of `denkd pick --format csv`, with an entity to a row, after a person has edited it."""

import re
from difflib import SequenceMatcher
from typing import Any

from .jsons import Rows
from .lines import Line

COLUMNS = {"entity", "label", "text"}
# What a spreadsheet would run as a formula. We write an apostrophe before it.
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_ALIKE = 0.8

_Row = tuple[Line, dict[str, str]]


def by_text(rows: Rows) -> Rows:
    """A row for each text, with its spans. The rows may be sorted, copied or lack a number."""
    texts: dict[str, list[_Row]] = {}
    numbered: dict[str, str] = {}
    last = ""
    for line, written in rows:
        row = {key.lower(): _unguarded(cell) for key, cell in written.items()}
        number = row.get("row", "").strip().removesuffix(".0")
        other = numbered.get(number, "") if number else last
        text = row["text"].strip() or (other if number else "")
        if not text:
            raise line.fault("the row has no text. Copy its sentence into it.")
        is_new = "row" in row and other and text not in texts
        if is_new and SequenceMatcher(None, text, other).ratio() > _ALIKE:
            raise line.fault(
                f"its text differs a little from that of {line.unit} {texts[other][0][0].number}. "
                "Give all the rows of a sentence the same text, or each sentence its own number."
            )
        numbered[number] = last = text
        texts.setdefault(text, []).append((line, row))
    for text, found in texts.items():
        by_entity: dict[str, list[_Row]] = {}
        for line, row in found:
            entity, label = row["entity"].strip(), row["label"].strip()
            if label.upper() != "O" and bool(entity) != bool(label):
                raise line.fault("the row needs both an entity and a label, or neither.")
            if entity and label.upper() != "O":
                by_entity.setdefault(entity, []).append((line, row))
        spans = [span for entity, own in by_entity.items() for span in _spans(text, entity, own)]
        yield found[0][0], {"text": text, "spans": spans}


def _spans(text: str, entity: str, rows: list[_Row]) -> list[list[Any]]:
    """A person corrects an entity's words, and leaves its offsets as they were."""
    size, pattern = len(entity), re.escape(entity)
    anywhere = [match.start() for match in re.finditer(f"(?={pattern})", text)]
    whole = [match.start() for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text)] or anywhere
    starts = []
    for _, row in rows:
        given = [row.get(key, "").strip().removesuffix(".0") for key in ("start", "end")]
        start = int(given[0]) if given[0].isdecimal() else -size
        end = int(given[1]) if given[1].isdecimal() else start + size
        near = [x for x in anywhere if x < end and start < x + size]
        if start in anywhere and end == start + size:
            starts.append([start])
        else:
            starts.append([x for x in near if x in whole] or sorted({*near, *whole}))
    is_settled = all(len(x) == 1 for x in starts)
    is_settled = is_settled and (len(whole) == 1 or len({x[0] for x in starts}) == len(rows))
    if not is_settled and (len(whole) != len(rows) or len({x["label"] for _, x in rows}) > 1):
        places = f", at {' and '.join(map(str, anywhere))}" if anywhere else ""
        raise rows[-1][0].fault(
            f'"{entity}" stands {len(anywhere)} times in the text{places}. Copy it exactly. If '
            "there are several, give each row its own start, and empty its end."
        )
    chosen = [x[0] for x in starts] if is_settled else whole
    return [[x, x + size, row["label"]] for x, (_, row) in zip(chosen, rows, strict=True)]


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
