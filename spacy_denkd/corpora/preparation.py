"""A user's inputs, checked and made into the three corpora that the stages read."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats import read_docs
from ..formats.locations import STDIN
from ..formats.sentences import MAX_TOKENS, sentences
from ..support.fingerprints import distinct

Name = str | Path

MAX_SOURCE_SENTENCES = 1_000_000
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 1000


@dataclass(frozen=True)
class Corpora:
    train: list[Doc]
    dev: list[Doc]
    target: list[Doc]
    notes: list[str]  # what was left out, and why


def prepare(
    sources: Sequence[Name],
    targets: Sequence[Name],
    dev: Name | None,
    nlp: Language,
    *,
    lang: str,
    encoding: str,
    max_target: int,
    seed: int,
    as_given: bool = False,
) -> Corpora:
    """Read every input to its end, so that no fault shows up after training has begun."""
    if not sources or not targets:
        raise DenkdError("Training needs at least one source and one target.")
    if [*map(str, [*sources, *targets, dev])].count(STDIN) > 1:
        raise DenkdError('Only one input can be "-", which is standard input.')
    notes: list[str] = []
    labelled = partial(_labelled, nlp=nlp, encoding=encoding, notes=notes, whole=as_given)
    source = [doc for name in sources for doc in labelled(name, "train")]
    _check_size(source, "The sources have")
    _check_spelling(count_labels(source))
    if dev is None:
        train, held_out = _hold_out(source, random.Random(seed))
    else:
        train, held_out = source, labelled(dev, "validation")
        _check_known(count_labels(held_out), count_labels(train), dev)
    raw = (d for x in targets for d in read_docs(x, nlp, encoding, tags=False, lang=lang))
    if as_given:
        return Corpora(train, held_out, list(islice(raw, max_target or None)), notes)
    target, total = _sample(distinct(raw), max_target, random.Random(seed))
    if total > len(target):
        notes.append(
            f"Took {len(target):,} of the target's {total:,} distinct sentences at random. "
            "--max-target 0 takes all."
        )
    return Corpora(_balanced(train, random.Random(seed), notes), held_out, target, notes)


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(entity.label_ for doc in docs for entity in doc.ents)


def _labelled(
    name: Name, split: str, *, nlp: Language, encoding: str, notes: list[str], whole: bool
) -> list[Doc]:
    docs: list[Doc] = []
    unannotated = 0
    for doc in read_docs(name, nlp, encoding, split=split):
        for part in [doc] if whole or len(doc) <= MAX_TOKENS // 2 else sentences(doc):
            if part.has_annotation("ENT_IOB"):
                docs.append(part)
            else:
                unannotated += 1
        _check_size(docs, f"{name} has")
    if not any(doc.ents for doc in docs):
        raise DenkdError(f"{name} has no entities. Give a labelled file, or make it a target.")
    if unannotated:
        notes.append(f"Left out {unannotated:,} sentence(s) of {name} that have no annotation.")
    return docs


def _check_size(docs: Sequence[Doc], subject: str) -> None:
    if len(docs) > MAX_SOURCE_SENTENCES:
        raise DenkdError(f"{subject} over {MAX_SOURCE_SENTENCES:,} sentences. Give a sample.")


def _check_spelling(labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(labels):
        if (other := seen.setdefault(label.casefold(), label)) != label:
            raise DenkdError(
                f'The sources have both "{other}" and "{label}" as labels. Write them alike, or '
                "rename one if they mean different things."
            )


def _check_known(labels: Counter[str], known: Counter[str], name: Name) -> None:
    if unknown := sorted(labels.keys() - known.keys()):
        raise DenkdError(
            f"{name} has the labels {', '.join(unknown)}, and the sources have only "
            f"{', '.join(sorted(known))}. Label them alike."
        )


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


def _balanced(docs: list[Doc], rng: random.Random, notes: list[str]) -> list[Doc]:
    """Most prose has no name in it, and steps spent on that teach little."""
    empty = [i for i, doc in enumerate(docs) if not doc.ents]
    dropped = set(rng.sample(empty, max(0, 2 * len(empty) - len(docs))))
    if dropped:
        notes.append(
            f"Left out {len(dropped):,} of the {len(empty):,} source sentences without an entity, "
            "so that they are half of the training data."
        )
    return [doc for i, doc in enumerate(docs) if i not in dropped]


def _sample(docs: Iterator[Doc], size: int, rng: random.Random) -> tuple[list[Doc], int]:
    """A uniform sample of a stream (Vitter's algorithm R), and the stream's length."""
    kept: list[Doc] = []
    total = 0
    for total, doc in enumerate(docs, 1):
        if not size or total <= size:
            kept.append(doc)
        elif (slot := rng.randrange(total)) < size:
            kept[slot] = doc
    return kept, total
