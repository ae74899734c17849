"""--map and --ignore: a file's labels, made to agree with a model's."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from spacy.tokens import Doc, Span

from ..errors import DenkdError

_SYNONYMS = [
    {"PER", "PERS", "PERSON", "PERSONA", "PESSOA"},
    {"LOC", "LOCATION", "GPE", "GEO", "PLACE", "LOCAL"},
    {"ORG", "ORGANIZATION", "ORGANISATION", "COMPANY", "ORGANIZACAO"},
]


@dataclass(frozen=True)
class Relabelling:
    renamed: Mapping[str, str] = field(default_factory=dict)
    ignored: Collection[str] = ()
    seen: set[str] = field(default_factory=set)  # the labels that it has been asked about

    @classmethod
    def of(cls, pairs: Sequence[str], ignored: Sequence[str]) -> "Relabelling":
        renamed: dict[str, str] = {}
        for pair in parted(pairs):
            old, _, new = map(str.strip, pair.partition("="))
            if not old or not new or renamed.setdefault(old, new) != new:
                raise DenkdError(f'--map is "{pair}". Give each label once, as in PERSON=PER.')
            if new == "O":
                raise DenkdError(f"O is no label. To leave {old} out, use --ignore {old}.")
        return cls(renamed, parted(ignored))

    def __call__(self, label: str) -> str | None:
        self.seen.add(label)
        new = self.renamed.get(label, label)
        return None if label in self.ignored or new in self.ignored else new

    def apply(self, doc: Doc) -> int:
        """Returns how many entities it left out. Unannotated words stay so."""
        pairs = [(span, self(span.label_)) for span in doc.ents]
        renamed = [Span(doc, x.start, x.end, new) for x, new in pairs if new and new != x.label_]
        dropped = [span for span, new in pairs if new is None]
        if renamed or dropped:
            doc.set_ents(renamed, outside=dropped, default="unmodified")
        return len(dropped)

    def check_used(self, others: Iterable[str] = ()) -> None:
        """Refuse a label that nothing has: it is mistyped."""
        known = self.seen | set(others)
        unknown = {"map": self.renamed.keys() - known}
        unknown["ignore"] = set(self.ignored) - known - set(self.renamed.values())
        for verb, labels in unknown.items():
            if labels:
                raise DenkdError(
                    f"Cannot {verb} {joined(labels)}: the labels are {joined(known) or 'none'}."
                )


def suggest_map(theirs: Collection[str], ours: Collection[str]) -> str:
    """The options that would make a file's labels a model's, or "" if none is likely."""
    pairs = []
    for label in sorted(set(theirs) - set(ours)):
        alike = next((x for x in _SYNONYMS if label.upper() in x), {label.upper()})
        if meant := sorted(x for x in ours if x.upper() in alike):
            pairs.append(f"--map {label}={meant[0]}")
    return " ".join(pairs)


def joined(labels: Iterable[str]) -> str:
    return ", ".join(sorted(labels))


def parted(values: Iterable[str]) -> list[str]:
    return [part.strip() for x in values for part in re.split("[,;]", x) if part.strip()]
