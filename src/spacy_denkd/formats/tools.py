"""What annotation tools export: which rows a person has finished, and what they decided."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .lines import Line
from .reading import Tally
from .records import Record

SPAN_KEYS = ("entities", "ents", "label", "labels", "ner", "annotations")  # besides "spans"
_ANSWERS = ("accept", "reject", "ignore")

Row = dict[str, Any]


class Verdict(NamedTuple):
    spans: list | None  # None, if the row is to be left out
    is_complete: bool = True


def task_data(row: Row) -> Row | None:
    """The fields of a Label Studio task, which keeps them apart from its annotations."""
    data = row.get("data")
    return data if isinstance(data, dict) and not row.keys() & {"text", "tokens"} else None


def verdict(line: Line, row: Row, tally: Tally) -> Verdict | None:
    """None, if the row is from neither Label Studio nor Prodigy."""
    if task_data(row) is not None and row.keys() & {"annotations", "completions", "predictions"}:
        return _label_studio(line, row, tally)
    if row.get("answer") in _ANSWERS:
        return _prodigy(line, row, tally)
    return None


def _label_studio(line: Line, task: Row, tally: Tally) -> Verdict:
    """Only a person's finished annotation is gold, and never a prediction."""
    # Before version 1, it called them completions.
    work = _objects(line, task, "annotations") or _objects(line, task, "completions")
    finished = [x for x in work if not (x.get("was_cancelled") or x.get("skipped"))]
    if not finished:
        tally.remark("Left out {} task(s) without a finished annotation", line)
        return Verdict(None)
    if len(finished) > 1:
        tally.remark("Took the ground truth or the latest annotation of {} task(s)", line)
    chosen = max(
        reversed(finished), key=lambda x: (bool(x.get("ground_truth")), str(x.get("updated_at")))
    )
    results = _objects(line, chosen, "result")
    spans = [x.get("value") for x in results if x.get("type", "labels") == "labels"]
    edges = {(x.get("start"), x.get("end")) for x in spans if isinstance(x, dict)}
    for result in results:
        value, kind = result.get("value"), result.get("type", "labels")
        if kind == "labels" or not isinstance(value, dict) or "start" not in value:
            continue
        if (value["start"], value.get("end")) in edges:  # it only says more of a labelled span
            continue
        if kind != "taxonomy":
            raise line.fault(
                f'its spans are "{kind}", which do not label the characters of a plain text. '
                "Label the text in a project with <Labels> and <Text>."
            )
        spans.append(value)
    return Verdict(spans)


def _prodigy(line: Line, row: Row, tally: Tally) -> Verdict:
    if row["answer"] != "accept":
        tally.remark("Left out {} row(s) whose answer is reject or ignore", line)
        return Verdict(None)
    if "spans" not in row and row.keys() & set(SPAN_KEYS):
        own = (row.get(key) for key in SPAN_KEYS)
        return Verdict(next((x for x in own if isinstance(x, list)), []))
    spans = row.get("spans") or []
    spans = spans if isinstance(spans, list) else [spans]
    answers = [span.get("answer") if isinstance(span, dict) else None for span in spans]
    kept = [span for span, x in zip(spans, answers, strict=True) if x in (None, "accept")]
    if len(kept) < len(spans):
        tally.remark("Left out {} rejected span(s)", line, len(spans) - len(kept))
    # The binary view asks about one span, and says nothing of the rest of the text.
    is_scored = isinstance(row.get("meta"), dict) and "score" in row["meta"] and len(spans) == 1
    view = row.get("_view_id", "ner" if is_scored or any(answers) else "")
    if view == "ner":
        tally.remark("Took only the accepted span as known in {} binary row(s)", line)
    return Verdict(kept, is_complete=view != "ner")


def _objects(line: Line, owner: Row, key: str) -> list[Row]:
    values = owner.get(key) or []
    if not isinstance(values, list) or not all(isinstance(x, dict) for x in values):
        raise line.fault(f'"{key}" is not a list of objects. Export the project as JSON.')
    return values


def once_for_all_members(records: Iterable[Record], tally: Tally) -> Iterator[Record]:
    """doccano exports every text for each member, with no label where another did the work."""
    copies: dict[tuple[str, str], Record] = {}
    for record in records:
        if not record.fields.keys() >= {"id", "Comments"} or record.doc is None:
            yield record
            continue
        kept = copies.setdefault(key := (str(record.fields["id"]), record.text), record)
        if kept is not record:
            tally.remark("Left out {} copies of texts that other members have too", record.line)
            if kept.doc is not None and not kept.doc.ents:
                copies[key] = record
    yield from copies.values()
