"""Predicted entities set against gold ones by their character offsets, for any pipeline."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.tagging import CharacterSpan, annotate, entities_of
from ..formats.labels import Relabelling
from ..formats.records import Record
from ..support.progress import progress_bar
from ..text.tags import Ints
from .scores import prf
from .uncertainty import calibration_error

_ENOUGH_REACH = 0.99
_MISTAKES = 25
_CONTEXT_CHARACTERS = 120


class Mention(NamedTuple):
    """A predicted entity in its surroundings, with the gold entities that it overlaps."""

    before: str
    text: str
    after: str
    label: str
    confidence: float | None
    gold: Sequence[tuple[str, str]] = ()

    @classmethod
    def of(cls, text: str, entity: CharacterSpan, gold: Iterable[CharacterSpan] = ()) -> "Mention":
        start, end = max(0, entity.start - _CONTEXT_CHARACTERS), entity.end + _CONTEXT_CHARACTERS
        return cls(
            ("…" if start else "") + text[start : entity.start],
            text[entity.start : entity.end],
            text[entity.end : end] + ("…" if end < len(text) else ""),
            entity.label,
            entity.confidence,
            [(text[other.start : other.end], other.label) for other in gold],
        )


@dataclass
class Evaluation:
    """Totals over a stream of texts. It keeps a number for each entity, and no text."""

    # How many entities are right, found and in the gold.
    by_text: list[list[int]] = field(default_factory=list)
    by_label: dict[str, Ints] = field(default_factory=dict)
    # Gold label and predicted label, where the edges agree.
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By gold label: found with other edges, and not found at all.
    other_edges: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)
    # By predicted label: overlapping a gold entity with other edges, and overlapping none.
    misplaced: Counter[str] = field(default_factory=Counter)
    spurious: Counter[str] = field(default_factory=Counter)
    confidence: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    mistakes: list[Mention] = field(default_factory=list)  # the most confident first
    unreachable: int = 0  # gold entities that begin or end inside one of the pipeline's tokens

    def add(
        self, text: str, gold: Sequence[CharacterSpan], predicted: Sequence[CharacterSpan]
    ) -> None:
        total = np.zeros(3, dtype=int)
        for label in {entity.label for entity in (*gold, *predicted)}:
            found, true = ({x[:2] for x in side if x.label == label} for side in (predicted, gold))
            counts = np.array([len(found & true), len(found), len(true)])
            self.by_label[label] = self.by_label.get(label, 0) + counts
            total += counts
        self.by_text.append(total.tolist())
        for entity in gold:
            match _overlapping(entity, predicted):
                case []:
                    self.missed[entity.label] += 1
                case [other] if other[:2] == entity[:2]:
                    self.confusions[entity.label, other.label] += 1
                case _:
                    self.other_edges[entity.label] += 1
        wrong = []
        for entity in predicted:
            others = _overlapping(entity, gold)
            is_right = [other[:3] for other in others] == [entity[:3]]
            if [other[:2] for other in others] != [entity[:2]]:
                (self.misplaced if others else self.spurious)[entity.label] += 1
            if entity.confidence is not None:
                self.confidence.append(entity.confidence)
                self.right.append(is_right)
            if not is_right:
                wrong.append(Mention.of(text, entity, others))
        if wrong:
            self.mistakes = nlargest(_MISTAKES, self.mistakes + wrong, lambda x: x.confidence or 0)

    @property
    def total(self) -> Ints:
        return sum(self.by_label.values(), np.zeros(3, dtype=int))

    @property
    def reach(self) -> float:
        return 1 - self.unreachable / max(1, int(self.total[2]))

    @property
    def remark(self) -> str:
        """Empty, unless the tokens limit the score."""
        if self.reach >= _ENOUGH_REACH:
            return ""
        return (
            f"The pipeline's tokens can reach only {self.reach:.1%} of the gold entities. The "
            f"other {self.unreachable:,} begin or end inside a token, so no training can find them."
        )

    @property
    def scores(self) -> dict[str, Any]:
        """With spaCy's keys, from 0 to 1."""
        return {
            **prf(self.total, "ents_"),
            "ents_per_type": {x: prf(self.by_label[x]) for x in sorted(self.by_label)},
            "ents_ece": calibration_error(np.array(self.confidence), np.array(self.right)),
            "ents_reach": self.reach,
        }

    @property
    def table(self) -> list[list[str]]:
        """A header, a row for each label, and one for all of them."""
        rows = [["label", "precision", "recall", "F1", "gold", "predicted"]]
        for label, counts in [*sorted(self.by_label.items()), ("all", self.total)]:
            shares = (f"{100 * share:.2f}" for share in prf(counts).values())
            rows.append([label, *shares, f"{counts[2]:,}", f"{counts[1]:,}"])
        return rows


def evaluate(
    nlp: Language,
    records: Iterable[Record],
    *,
    total: int | None = None,
    labels: Relabelling | None = None,
    gold_tokens: bool = False,
) -> Evaluation:
    """Raw text in, character offsets out. Text without annotation is not scored.

    `labels` is for the pipeline's entities. The records' are taken as they are.
    """
    evaluation, labels = Evaluation(), labels or Relabelling()
    labelled = (record for record in records if record.is_labelled)
    with progress_bar("Evaluating", total, "texts") as bar:
        for record, doc in annotate(nlp, labelled, keep_tokens=gold_tokens):
            assert record.doc is not None
            gold = [CharacterSpan(e.start_char, e.end_char, e.label_) for e in record.doc.ents]
            unknown = list(_unannotated(record.doc))
            found = [x for x in entities_of(doc, nlp) if not _overlapping(x, unknown)]
            kept = [x._replace(label=new) for x in found if (new := labels(x.label))]
            evaluation.add(record.text, gold, kept)
            evaluation.unreachable += sum(doc.char_span(x.start, x.end) is None for x in gold)
            bar.update()
    return evaluation


def _unannotated(doc: Doc) -> Iterator[CharacterSpan]:
    return (
        CharacterSpan(t.idx, t.idx + len(t), "") for t in doc if not t.ent_iob and not t.is_space
    )


def _overlapping(entity: CharacterSpan, others: Sequence[CharacterSpan]) -> Sequence[CharacterSpan]:
    """`others` are in order, and do not overlap each other."""
    first = bisect_right(others, entity.start, key=lambda other: other.end)
    return others[first : bisect_left(others, entity.end, key=lambda other: other.start)]
