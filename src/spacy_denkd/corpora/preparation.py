"""A user's inputs, checked and made into the corpora that the stages read."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats import docs_of, no_entities, read_records
from ..formats.labels import Relabelling, joined, suggest_map
from ..formats.locations import STDIN
from ..formats.names import read_names
from ..formats.reading import Reading
from ..formats.records import Record
from ..formats.sentences import MAX_TOKENS, cut_as_tagged, sentences
from ..formats.skimming import Limit
from ..pipeline.sentences import FACTORY, Sentences, sentences_of
from ..support.fingerprints import distinct, fingerprint
from .sources import NO_ENTITY, default_source

Name = str | Path

SOURCE_LIMIT = Limit(1_000_000, "sentences", "Give a sample.")
# A model labels no more of a raw source than the teacher has steps for.
MAX_MODEL_LABELLED = 12_000
# The corpora with a part of their own. Any other is a source, or raw text.
SPECIAL = ("dev", "gold", "most_gold", "names")
_LEARNT_CHARACTERS, _RECORD_COST = 5_000_000, 100  # these wait in memory
_PROSE_SHARE = 0.05
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 1000
_GOLD_PARTS = 5  # one of them measures what the others gain
_MIN_GOLD_TO_MEASURE = 25


@dataclass(frozen=True)
class Corpus:
    """What a method says of one."""

    inputs: Sequence[str] = ()
    lang: str | None = None  # it picks the part of a data set
    most: int = 0  # sentences
    as_given: bool = False
    is_raw: bool = False  # its labels are never read


@dataclass
class Corpora:
    """The docs of each corpus, by its name."""

    described: Mapping[str, Corpus]
    docs: dict[str, list[Doc]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    splitter: Sentences = field(default_factory=Sentences)  # it has learnt from the target

    def __getitem__(self, name: str) -> list[Doc]:
        return [doc for part in name.split("+") for doc in self.docs.get(part, ())]

    @property
    def sources(self) -> list[str]:
        return [x for x in self.docs if x not in SPECIAL and not self.described[x].is_raw]

    @property
    def labelled(self) -> list[Doc]:
        return self["+".join(self.sources)]

    @property
    def raw(self) -> list[Doc]:
        return self["+".join(name for name, x in self.described.items() if x.is_raw)]

    @property
    def is_prose(self) -> bool:
        """Running text has sentences without a name, and a list of titles has next to none."""
        return sum(not doc.ents for doc in self.labelled) > _PROSE_SHARE * len(self.labelled)

    def gold_part(self, *, held_out: bool) -> list[Doc]:
        """A sentence's text decides its part, so it stays there when more gold is added."""
        gold = self["gold"]
        is_held = [int(fingerprint(doc.text), 16) % _GOLD_PARTS == 0 for doc in gold]
        can_measure = len(gold) >= _MIN_GOLD_TO_MEASURE and not all(is_held)
        return [x for x, y in zip(gold, is_held, strict=True) if (y and can_measure) == held_out]


def prepare(
    described: Mapping[str, Corpus],
    nlp: Language,
    reading: Reading,
    *,
    seed: int,
    locate: Callable[[str], Path],
    label_source: Callable[[list[Doc]], list[Doc]] | None = None,
) -> Corpora:
    """Read every input to its end, so that no fault shows up after training has begun."""
    if sum(list(corpus.inputs).count(STDIN) for corpus in described.values()) > 1:
        raise DenkdError('Only one input can be "-", which is standard input.')
    nlp.add_pipe(FACTORY)
    corpora = Corpora(described, splitter=sentences_of(nlp))
    docs, notes = corpora.docs, corpora.notes
    plain = Language(nlp.vocab, create_tokenizer=lambda _: nlp.tokenizer)

    def records_of(name: str, input: str, tags: bool) -> Iterator[Record]:
        split = "validation" if name == "dev" else "train"
        # What the user says of their own files does not hold for ours.
        is_ours = default_source(input) is not None
        return read_records(
            locate(input) if is_ours else input,
            nlp,
            Reading(labels=reading.labels) if is_ours else reading,
            tags=tags,
            split=split,
            lang=described[name].lang,
            to_train=split == "train",
            limit=SOURCE_LIMIT if tags else None,
        )

    def read(name: str, *, tags: bool) -> Iterator[Doc]:
        corpus = described[name]
        streams = [records_of(name, input, tags) for input in corpus.inputs]
        # A source is cut alike for every target, so that its teacher serves them all.
        own = nlp if name == "target" else plain
        if name == "target" and not corpus.as_given:
            streams = _learning_sentences(streams, nlp, corpus.lang)
        for input, records in zip(corpus.inputs, streams, strict=True):
            found = docs_of(records, own, tags=tags)
            if default_source(input):
                found = map(_without_other, found)
            if not corpus.as_given:
                found = as_tagged(found, nlp, input, notes, is_gold=name == "gold")
            yield from _annotated(found, own, input, notes, corpus.as_given) if tags else found

    for name, corpus in described.items():
        if name == "source" and label_source:
            part, total = sample(distinct(read(name, tags=False)), MAX_MODEL_LABELLED, seed)
            docs[name] = label_source(part)
            for doc in docs[name]:
                reading.labels.apply(doc)
            if not count_labels(docs[name]):
                raise DenkdError("The source model found no entity. Give it text in its language.")
            notes.append(f"A model labelled {len(part):,} of the source's {total:,} sentences.")
        elif corpus.is_raw and corpus.as_given:
            docs[name] = list(islice(read(name, tags=False), corpus.most or None))
        elif corpus.is_raw:
            docs[name], total = sample(distinct(read(name, tags=False)), corpus.most, seed)
            if total > corpus.most > 0:
                notes.append(
                    f"Took {corpus.most:,} of the {name}'s {total:,} distinct sentences at random. "
                    "--max-target 0 takes all."
                )
        elif corpus.inputs and name != "names":
            docs[name] = list(islice(read(name, tags=True), SOURCE_LIMIT.most + 1))
            if len(docs[name]) > SOURCE_LIMIT.most:
                raise SOURCE_LIMIT.fault(", ".join(corpus.inputs))

    _check_spelling(labels := set(count_labels(corpora.labelled)))
    if "dev" in docs and labels:
        _check_known(set(count_labels(docs["dev"])), labels, described["dev"].inputs[0])
    elif "dev" in described and corpora.sources:
        first = corpora.sources[0]
        docs[first], docs["dev"] = _hold_out(docs[first], random.Random(seed))
    if "gold" in docs:
        docs["gold"] = _latest(docs["gold"], notes)
        docs["most_gold"] = corpora.gold_part(held_out=False)
        _check_gold(set(count_labels(docs["gold"])), labels, notes)
    labels |= set(count_labels(corpora["gold"]))
    for input in described.get("names", Corpus()).inputs:
        docs.setdefault("names", []).extend(read_names(input, nlp, reading, labels))
    reading.labels.check_used()
    for name in corpora.sources:
        docs[name] = docs[name] if described[name].as_given else balanced(docs[name], seed, notes)
    for name, corpus in described.items():
        if name in docs and not corpus.is_raw:
            docs[name] = sample(iter(docs[name]), corpus.most, seed)[0]
    return corpora


def _learning_sentences(
    streams: Sequence[Iterator[Record]], nlp: Language, lang: str | None
) -> list[Iterator[Record]]:
    """The same records, once the splitter of `nlp` has learnt from the first of each stream."""
    firsts: list[list[Record]] = [[] for _ in streams]
    for first, records in zip(firsts, streams, strict=True):
        room = _LEARNT_CHARACTERS // len(streams)
        while room > 0 and (record := next(records, None)):
            first.append(record)
            room -= len(record.text) + _RECORD_COST
    sentences_of(nlp).learn((x.text for first in firsts for x in first), lang or "xx")
    return list(map(chain, firsts, streams))


def _without_other(doc: Doc) -> Doc:
    Relabelling({}, [NO_ENTITY]).apply(doc)
    return doc


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(entity.label_ for doc in docs for entity in doc.ents)


def _annotated(
    docs: Iterable[Doc], nlp: Language, name: str, notes: list[str], whole: bool
) -> Iterator[Doc]:
    """Unless they are to stay `whole`, long texts are cut into sentences."""
    unannotated, has_entities = 0, False
    for doc in docs:
        has_entities = has_entities or bool(doc.ents)
        for part in [doc] if whole or len(doc) <= MAX_TOKENS // 2 else sentences(doc, nlp):
            if part.has_annotation("ENT_IOB"):
                yield part
            else:
                unannotated += 1
    if not has_entities:
        raise no_entities(name)
    if unannotated:
        notes.append(f"Left out {unannotated:,} sentence(s) of {name} that have no annotation.")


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
