"""The labels of a run: which each input knows, and whether they fit together."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats.labels import joined, parted, suggest_map
from ..pipeline.targets import know_only

MIN_EXAMPLES = 5
_MOST_REPEATS = 4


@dataclass
class Annotated:
    """The docs of one labelled input. Its O means "none of the labels that it knows"."""

    name: str
    docs: list[Doc]
    knows: set[str]

    def mark(self, labels: Collection[str], notes: list[str]) -> None:
        """For a model that learns all of these labels."""
        if lacking := set(labels) - self.knows:
            for doc in self.docs:
                know_only(doc, self.knows)
            notes.append(
                f"{self.name} knows {joined(self.knows)}, and says nothing of {joined(lacking)}. "
                f"If it has none of those, add --knows {self.name}={','.join(sorted(labels))}"
            )


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(entity.label_ for doc in docs for entity in doc.ents)


def read_knows(values: Sequence[str], inputs: Sequence[str]) -> dict[str, set[str]]:
    """From --knows as it is typed."""
    found: dict[str, set[str]] = {}
    for value in values:
        name, _, labels = value.rpartition("=")
        meant = [x for x in inputs if Path(x) == Path(name)]
        if not meant or not parted([labels]):
            raise DenkdError(
                f'--knows is "{value}". Write FILE=PER,DATE, for one of: {", ".join(inputs)}.'
            )
        found.setdefault(meant[0], set()).update(parted([labels]))
    return found


def check_knows(parts: Iterable[Annotated], labels: Collection[str]) -> None:
    for part in parts:
        if unknown := part.knows - set(labels):
            raise DenkdError(
                f"--knows gives {part.name} the labels {joined(unknown)}, which no input has. "
                f"The labels are {joined(labels)}."
            )
        if unsaid := count_labels(part.docs).keys() - part.knows:
            raise DenkdError(
                f"{part.name} has {joined(unsaid)}, which its --knows leaves out. Add them there, "
                "or to --ignore."
            )


def with_rare_repeated(docs: list[Doc], parts: Sequence[Annotated]) -> list[Doc]:
    """A label that only a small part of the sources knows would seldom come up."""
    total = sum(len(part.docs) for part in parts)
    knowing: Counter[str] = Counter()
    for part in parts:
        knowing.update(dict.fromkeys(part.knows, len(part.docs)))
    times = {label: min(_MOST_REPEATS, round(total / size)) for label, size in knowing.items()}
    return [doc for doc in docs for _ in range(max((times[x.label_] for x in doc.ents), default=1))]


def check_evidence(
    counts: Mapping[str, int], labels: Iterable[str], who: str, where: str, remedy: str
) -> None:
    for label in sorted(labels):
        if (count := counts.get(label, 0)) < MIN_EXAMPLES:
            raise DenkdError(
                f"{who} {count} {label} {where}, and a label needs {MIN_EXAMPLES}. {remedy}"
            )


def check_new(name: str, labels: Collection[str], known: Collection[str]) -> None:
    """A new label is welcome, unless it is more likely another name for a known one."""
    if remedy := suggest_map(set(labels) - set(known), set(known) - set(labels)):
        raise DenkdError(
            f"{name} has the labels {joined(labels)}, and the sources {joined(known)}. "
            f"Add {remedy}, or rename them if they mean different things."
        )


def check_spelling(labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(labels):
        if (other := seen.setdefault(label.casefold(), label)) != label:
            raise DenkdError(
                f'The sources have both "{other}" and "{label}" as labels. Add --map '
                f"{label}={other}, or rename one if they mean different things."
            )


def check_known(labels: set[str], known: set[str], name: str) -> None:
    if unknown := labels - known:
        raise DenkdError(
            f"{name} has the labels {joined(unknown)}, and the sources have only {joined(known)}. "
            f"Add {suggest_map(unknown, known) or '--map OLD=NEW or --ignore LABEL'}."
        )
