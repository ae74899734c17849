"""A user's inputs, checked and made into the corpora that the stages read."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import is_not
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from ..formats import docs_of, no_entities, read_records
from ..formats.labels import Relabelling, joined
from ..formats.locations import STDIN
from ..formats.reading import Reading
from ..formats.records import Record
from ..formats.sentences import MAX_TOKENS, cut_as_tagged, sentences
from ..formats.skimming import Limit
from ..pipeline.sentences import FACTORY, sentences_of
from .described import SPECIAL, Corpora, Corpus, recut_notes
from .labels import (
    Annotated,
    check_evidence,
    check_known,
    check_knows,
    check_new,
    check_spelling,
    count_labels,
    with_rare_repeated,
)
from .lists import read_lists
from .model_labelled import SourceModel
from .raw import RawCorpus
from .sampling import balanced, hold_out, sample
from .sources import NO_ENTITY, default_source, may_teach

SOURCE_LIMIT = Limit(1_000_000, "sentences", "Give a sample.")


@dataclass
class Preparation:
    """Reads every input to its end, so that no fault shows up after training has begun."""

    described: Mapping[str, Corpus]
    nlp: Language
    reading: Reading
    locate: Callable[[str], Path]  # a default source
    seed: int = 0
    langs: Sequence[str] = ()
    lang_column: str | None = None
    zero_shot: bool = False
    knows: Mapping[str, set[str]] = field(default_factory=dict)
    patterns: Sequence[str] = ()
    source_model: SourceModel | None = None
    outside: Mapping[str, set[str]] = field(default_factory=dict)  # each teacher model's labels
    modelled: list[Annotated] = field(default_factory=list)  # sources with the model's labels too

    def __call__(self) -> Corpora:
        if sum(list(corpus.inputs).count(STDIN) for corpus in self.described.values()) > 1:
            raise DenkdError('Only one input can be "-", which is standard input.')
        self.nlp.add_pipe(FACTORY)
        # A source is cut alike for every target, so that its teacher serves them all.
        self.plain = Language(self.nlp.vocab, create_tokenizer=lambda _: self.nlp.tokenizer)
        corpora = self.corpora = Corpora(self.described, splitter=sentences_of(self.nlp))
        corpora.languages += self.langs
        for name in (name for name, corpus in self.described.items() if corpus.is_raw):
            self._read_raw(name)
        parts = {
            name: list(self._read_labelled(name))
            for name, corpus in self.described.items()
            if not corpus.is_raw and name != "names"
        }
        gold, dev = parts.pop("gold", []), parts.pop("dev", [])
        self._add_sources(parts, dev)
        self._add_others(gold)
        held = (count_labels(corpora[x]) for x in (*corpora.sources, *SPECIAL))
        check_knows(chain(gold, *parts.values()), set(chain(*held, *self.outside.values())))
        self.reading.labels.check_used()
        corpora.docs = {x: corpora.docs[x] for x in (*self.described, *SPECIAL) if corpora[x]}
        return corpora

    def _add_sources(self, parts: Mapping[str, list[Annotated]], dev: list[Annotated]) -> None:
        corpora, docs = self.corpora, self.corpora.docs
        labels = corpora.knows["source"] = {
            x for own in parts.values() for y in own for x in y.knows
        }
        check_spelling(labels)
        for name, own in parts.items():
            for part in own:  # a user has nothing to correct in ours
                part.mark(labels, [] if default_source(part.name) else corpora.notes)
            docs[name] = [doc for part in own for doc in part.docs]
            if len(docs[name]) > SOURCE_LIMIT.most:
                raise SOURCE_LIMIT.fault(", ".join(self.described[name].inputs))
        docs["dev"] = [doc for part in dev for doc in part.docs]
        if dev and labels:
            taught = labels.union(*(part.knows for part in self.modelled))
            check_known(set(count_labels(docs["dev"])), taught, dev[0].name)
        elif "dev" in self.described and parts:
            first = next(iter(parts))
            docs[first], docs["dev"] = hold_out(docs[first], random.Random(self.seed))
        for name, own in parts.items():
            if not self.described[name].as_given:
                kept = balanced(docs[name], labels, self.seed, corpora.notes)
                docs[name] = with_rare_repeated(kept, own)
        for name in {*parts, "dev"} & self.described.keys():
            docs[name] = sample(docs[name], self.described[name].most, self.seed)

    def _add_others(self, gold: list[Annotated]) -> None:
        """The gold, the lists and the outside models, any of which may bring a label."""
        corpora, docs, knows = self.corpora, self.corpora.docs, self.corpora.knows
        for name, labels in [*self.outside.items(), *((x.name, x.knows) for x in gold)]:
            check_new(name, labels, knows["source"])
        knows |= self.outside
        if new := {label for part in self.modelled for label in part.knows} - knows["source"]:
            knows["model_labelled"] = new
        taught = corpora.labels
        if gold:
            knows["gold"] = {label for part in gold for label in part.knows}
        if "names" in self.described:
            inputs = self.described["names"].inputs
            docs["names"] = read_lists(inputs, self.patterns, self.nlp, self.reading, corpora)
            knows["names"] = set(count_labels(docs["names"]))
        if gold:
            for part in gold:
                part.mark(corpora.labels, corpora.notes)
            docs["gold"] = _latest(gold, corpora.notes)
            docs["most_gold"] = corpora.gold_part(held_out=False)
            remedy = "Mark more of them, or leave the label out with --ignore."
            counts = count_labels(docs["gold"])
            check_evidence(counts, counts.keys() - taught, "The gold has", "marked", remedy)
        for part in self.modelled if new else ():
            part.mark(corpora.labels, [])
            docs.setdefault("model_labelled", []).extend(balanced(part.docs, new, self.seed, []))
        check_spelling(corpora.labels)
        if unseen := corpora.labels - count_labels(docs["dev"]).keys():
            corpora.notes.append(
                f"No development sentence has {joined(unseen)}, so there is no gold to calibrate "
                "that confidence on. `denkd calibrate` does so on sentences of your own."
            )

    def _records(self, name: str, input: str, lang: str | None, tags: bool) -> Iterator[Record]:
        split = "validation" if name == "dev" else "train"
        # What the user says of their own files does not hold for ours.
        is_ours = default_source(input) is not None
        return read_records(
            self.locate(input) if is_ours else input,
            self.nlp,
            Reading(labels=self.reading.labels) if is_ours else self.reading,
            tags=tags,
            split=split,
            lang=self.described[name].lang or lang,
            to_train=split == "train",
            limit=SOURCE_LIMIT if tags else None,
        )

    def _read_raw(self, name: str) -> None:
        nlp = self.nlp if name == "target" else self.plain
        records = partial(self._records, name, tags=False)
        RawCorpus(name, self.corpora, nlp, records, self.langs, self.lang_column, self.seed).read()

    def _read_labelled(self, name: str) -> Iterator[Annotated]:
        corpus, notes = self.described[name], self.corpora.notes
        inputs = [x for x in corpus.inputs if may_teach(x, self.corpora.languages, self.zero_shot)]
        if corpus.inputs and not inputs and name != "dev":
            raise DenkdError(f'--zero-shot leaves nothing of the corpus "{name}". Give --{name}.')
        for input in inputs:
            model = self.source_model if name == "source" else None
            model = model if model and model.reads(input) else None
            tags = not model or bool(model.wanted)
            found = docs_of(self._records(name, input, None, tags), self.plain, tags=tags)
            if default_source(input):
                found = map(_without_other, found)
            docs = list(islice(found, SOURCE_LIMIT.most + 1))
            if not corpus.as_given:
                cut = [cut_as_tagged(x, self.nlp, only_unspaced=name != "gold") for x in docs]
                notes += recut_notes(sum(map(is_not, docs, cut)), input)
                docs = cut
            knows = self.knows.get(input) or set(count_labels(docs))
            if not model or knows:
                docs = list(_annotated(docs, self.plain, input, notes, corpus.as_given))
            self.corpora.credits += [input] * (name != "dev")
            part = Annotated(input, docs, knows)
            more = model.label(part, self.seed, notes) if model else None
            if more and knows:  # the usual teachers get the text as it was
                self.modelled.append(more)
                yield part
            else:
                yield more or part


def _without_other(doc: Doc) -> Doc:
    Relabelling({}, [NO_ENTITY]).apply(doc)
    return doc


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


def _latest(gold: Sequence[Annotated], notes: list[str]) -> list[Doc]:
    """A later file may correct a sentence again. Partly annotated copies add to each other."""
    kept: list[Doc] = []
    settled: dict[str, set[str]] = {}
    for part in reversed(gold):
        for doc in reversed(part.docs):
            is_whole = doc.has_annotation("ENT_IOB", require_complete=True)
            if not (is_whole and part.knows <= settled.get(doc.text, set())):
                kept.append(doc)
                settled[doc.text] = settled.get(doc.text, set()) | (
                    part.knows if is_whole else set()
                )
    if copies := sum(len(part.docs) for part in gold) - len(kept):
        notes.append(f"Left out {copies:,} earlier copies of gold sentences.")
    return kept[::-1]
