"""A user's inputs, checked and made into the corpora that the stages read."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats import no_entities, read_docs
from ..formats.labels import joined, suggest_map
from ..formats.locations import STDIN
from ..formats.names import read_names
from ..formats.reading import Reading
from ..formats.sentences import MAX_TOKENS, cut_as_tagged, sentences
from ..formats.skimming import Limit
from ..support.fingerprints import distinct, fingerprint

Name = str | Path

SOURCE_LIMIT = Limit(1_000_000, "sentences", "Give a sample.")
# A model labels no more of a raw source than the teacher has steps for.
MAX_MODEL_LABELLED = 12_000
_PROSE_SHARE = 0.05
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 1000
_GOLD_PARTS = 5  # one of them measures what the others gain
_MIN_GOLD_TO_MEASURE = 25


@dataclass(frozen=True)
class Inputs:
    sources: Sequence[Name]
    targets: Sequence[Name]
    dev: Name | None = None
    gold: Sequence[Name] = ()
    names: Name | None = None

    @property
    def all(self) -> list[str]:
        every = (*self.sources, *self.targets, self.dev, *self.gold, self.names)
        return [str(name) for name in every if name]


@dataclass(frozen=True)
class Corpora:
    train: list[Doc]
    dev: list[Doc]
    target: list[Doc]
    notes: list[str]  # what was left out, and why
    gold: list[Doc] = field(default_factory=list)
    names: list[Doc] = field(default_factory=list)

    @property
    def is_prose(self) -> bool:
        """Running text has sentences without a name, and a list of titles has next to none."""
        return sum(not doc.ents for doc in self.train) > _PROSE_SHARE * len(self.train)

    def gold_part(self, *, held_out: bool) -> list[Doc]:
        """A sentence's text decides its part, so it stays there when more gold is added."""
        is_held = [int(fingerprint(doc.text), 16) % _GOLD_PARTS == 0 for doc in self.gold]
        can_measure = len(self.gold) >= _MIN_GOLD_TO_MEASURE and not all(is_held)
        return [
            x for x, y in zip(self.gold, is_held, strict=True) if (y and can_measure) == held_out
        ]


def prepare(
    inputs: Inputs,
    nlp: Language,
    reading: Reading,
    *,
    lang: str,
    max_target: int,
    seed: int,
    as_given: bool = False,
    label_source: Callable[[list[Doc]], list[Doc]] | None = None,
) -> Corpora:
    """Read every input to its end, so that no fault shows up after training has begun."""
    if not inputs.sources or not inputs.targets:
        raise DenkdError("Training needs at least one source and one target.")
    if inputs.all.count(STDIN) > 1:
        raise DenkdError('Only one input can be "-", which is standard input.')
    notes: list[str] = []

    def labelled(name: Name, split: str = "train", *, is_gold: bool = False) -> list[Doc]:
        return read_labelled(name, nlp, reading, split, notes, whole=as_given, is_gold=is_gold)

    def raw(names: Sequence[Name], lang: str | None) -> Iterator[Doc]:
        for name in names:
            docs = read_docs(name, nlp, reading, tags=False, lang=lang, to_train=True)
            yield from docs if as_given else as_tagged(docs, nlp, name, notes)

    source = [] if label_source else [doc for name in inputs.sources for doc in labelled(name)]
    dev = labelled(inputs.dev, "validation") if inputs.dev else []
    gold = _latest([doc for name in inputs.gold for doc in labelled(name, is_gold=True)], notes)
    if as_given:
        target = list(islice(raw(inputs.targets, lang), max_target or None))
    else:
        target, total = sample(distinct(raw(inputs.targets, lang)), max_target, seed)
        if total > len(target):
            notes.append(
                f"Took {len(target):,} of the target's {total:,} distinct sentences at random. "
                "--max-target 0 takes all."
            )
    if label_source:
        source, total = sample(distinct(raw(inputs.sources, None)), MAX_MODEL_LABELLED, seed)
        source = label_source(source)
        for doc in source:
            reading.labels.apply(doc)
        if not count_labels(source):
            raise DenkdError("The source model found no entity. Give it text in its own language.")
        notes.append(f"A model labelled {len(source):,} of the source's {total:,} sentences.")

    _check_size(source, "The sources")
    _check_spelling(count_labels(source))
    train, dev = (source, dev) if dev else _hold_out(source, random.Random(seed))
    labels = set(count_labels(train))
    if inputs.dev:
        _check_known(set(count_labels(dev)), labels, inputs.dev)
    if gold:
        _check_gold(set(count_labels(gold)), labels, notes)
    known = labels | set(count_labels(gold))
    names = read_names(str(inputs.names), nlp, reading, known) if inputs.names else []
    reading.labels.check_used()
    train = train if as_given else balanced(train, seed, notes)
    return Corpora(train, dev, target, notes, gold, names)


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(entity.label_ for doc in docs for entity in doc.ents)


def read_labelled(
    name: Name,
    nlp: Language,
    reading: Reading,
    split: str,
    notes: list[str],
    *,
    whole: bool,
    is_gold: bool = False,
) -> list[Doc]:
    """Unless they are to stay `whole`, long texts are cut into sentences."""
    read = read_docs(name, nlp, reading, split=split, to_train=split == "train", limit=SOURCE_LIMIT)
    docs: list[Doc] = []
    unannotated = 0
    for doc in read if whole else as_tagged(read, nlp, name, notes, is_gold=is_gold):
        for part in [doc] if whole or len(doc) <= MAX_TOKENS // 2 else sentences(doc):
            if part.has_annotation("ENT_IOB"):
                docs.append(part)
            else:
                unannotated += 1
        _check_size(docs, str(name))
    if not any(doc.ents for doc in docs):
        raise no_entities(name)
    if unannotated:
        notes.append(f"Left out {unannotated:,} sentence(s) of {name} that have no annotation.")
    return docs


def as_tagged(
    docs: Iterable[Doc], nlp: Language, name: Name, notes: list[str], *, is_gold: bool = False
) -> Iterator[Doc]:
    """Gold says where the target's names begin and end, so it takes all of the pipeline's cuts.

    Other files keep their tokens, except in a script without spaces, where nearly all differ.
    """
    changed = 0
    for doc in docs:
        yield (cut := cut_as_tagged(doc, nlp, only_unspaced=not is_gold))
        changed += cut is not doc
    if changed:
        notes.append(f"In {changed:,} text(s) of {name}, cut words further, as the pipeline will.")


def _latest(gold: list[Doc], notes: list[str]) -> list[Doc]:
    """A later file may correct a sentence again. Partly annotated copies add to each other."""
    kept = {
        doc.text if doc.has_annotation("ENT_IOB", require_complete=True) else i: doc
        for i, doc in enumerate(gold)
    }
    if len(kept) < len(gold):
        notes.append(f"Left out {len(gold) - len(kept):,} earlier copies of gold sentences.")
    return list(kept.values())


def _check_size(docs: Sequence[Doc], subject: str) -> None:
    if len(docs) > SOURCE_LIMIT.most:
        raise SOURCE_LIMIT.fault(subject)


def _check_spelling(labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(labels):
        if (other := seen.setdefault(label.casefold(), label)) != label:
            raise DenkdError(
                f'The sources have both "{other}" and "{label}" as labels. Add --map '
                f"{label}={other}, or rename one if they mean different things."
            )


def _check_known(labels: set[str], known: set[str], name: Name) -> None:
    if unknown := labels - known:
        raise DenkdError(
            f"{name} has the labels {joined(unknown)}, and the sources have only {joined(known)}. "
            f"Add {suggest_map(unknown, known) or '--map OLD=NEW or --ignore LABEL'}."
        )


def _check_gold(labels: set[str], known: set[str], notes: list[str]) -> None:
    """A new label is welcome, unless it is more likely another name for one of the source's."""
    both = f"The gold sentences have the labels {joined(labels)}, and the sources {joined(known)}."
    if remedy := suggest_map(labels - known, known - labels):
        raise DenkdError(f"{both} Add {remedy}, or rename them if they mean different things.")
    if labels != known:
        notes.append(f"{both} The model follows the gold. If two mean the same, use --map.")


def _hold_out(docs: list[Doc], rng: random.Random) -> tuple[list[Doc], list[Doc]]:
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


def balanced(docs: list[Doc], seed: int, notes: list[str]) -> list[Doc]:
    """Most prose has no name in it, and steps spent on that teach little."""
    empty = [i for i, doc in enumerate(docs) if not doc.ents]
    dropped = set(random.Random(seed).sample(empty, max(0, 2 * len(empty) - len(docs))))
    if dropped:
        notes.append(
            f"{len(empty):,} source sentences have no entity. Kept {len(empty) - len(dropped):,} "
            "of them, as many as have one: the rest would teach little."
        )
    return [doc for i, doc in enumerate(docs) if i not in dropped]


def sample(docs: Iterator[Doc], size: int, seed: int) -> tuple[list[Doc], int]:
    """A uniform sample of a stream (Vitter's algorithm R), and the stream's length."""
    kept: list[Doc] = []
    total, rng = 0, random.Random(seed)
    for total, doc in enumerate(docs, 1):
        if not size or total <= size:
            kept.append(doc)
        elif (slot := rng.randrange(total)) < size:
            kept[slot] = doc
    return kept, total
