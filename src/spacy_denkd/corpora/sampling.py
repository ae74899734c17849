"""Which sentences of a corpus are used."""

import random
from collections.abc import Collection, Iterable
from functools import partial

from spacy.tokens import Doc

from ..errors import DenkdError
from .labels import count_labels

_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 1000


class Reservoir:
    """A uniform sample of a stream (Vitter's algorithm R). Of size 0, it keeps all."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self.total, self._rng = size, 0, random.Random(seed)
        self.kept: list[Doc] = []

    def add(self, doc: Doc) -> None:
        self.total += 1
        if not self.size or self.total <= self.size:
            self.kept.append(doc)
        elif (slot := self._rng.randrange(self.total)) < self.size:
            self.kept[slot] = doc


class Samples(dict[str, Reservoir]):
    """One for each language: those given, and any other that is asked for."""

    def __init__(self, size: int, seed: int, langs: Iterable[str] = ()) -> None:
        self._new = partial(Reservoir, size, seed)
        super().__init__({lang: self._new() for lang in langs})

    def __missing__(self, lang: str) -> Reservoir:
        return self.setdefault(lang, self._new())

    @property
    def kept(self) -> list[Doc]:
        return [doc for reservoir in self.values() for doc in reservoir.kept]


def sample(docs: Iterable[Doc], size: int, seed: int) -> list[Doc]:
    reservoir = Reservoir(size, seed)
    for doc in docs:
        reservoir.add(doc)
    return reservoir.kept


def hold_out(docs: list[Doc], rng: random.Random) -> tuple[list[Doc], list[Doc]]:
    """Copies of a sentence stay together, and every label stays in the training part."""
    copies: dict[str, list[Doc]] = {}
    for doc in docs:
        copies.setdefault(doc.text, []).append(doc)
    wanted = min(_MAX_HELD_OUT, max(1, round(_HELD_OUT_SHARE * len(copies))))
    left, held = count_labels(docs), []
    for text in rng.sample(list(copies), len(copies)):
        taken = count_labels(copies[text])
        if all(count < left[label] for label, count in taken.items()):
            left -= taken
            held.append(copies.pop(text)[0])
            if len(held) == wanted:
                break
    if not held:
        raise DenkdError(
            "The source is too small to hold part of it out. Add to it, or give --dev."
        )
    return [doc for doc in docs if doc.text in copies], held


def balanced(docs: list[Doc], labels: Collection[str], seed: int, notes: list[str]) -> list[Doc]:
    """Most prose has none of the labels in it, and steps spent on that teach little."""
    empty = [i for i, doc in enumerate(docs) if not any(x.label_ in labels for x in doc.ents)]
    dropped = set(random.Random(seed).sample(empty, max(0, 2 * len(empty) - len(docs))))
    if dropped:
        notes.append(
            f"{len(empty):,} source sentences have no entity. Kept {len(empty) - len(dropped):,} "
            "of them, as many as have one: the rest would teach little."
        )
    return [doc for i, doc in enumerate(docs) if i not in dropped]
