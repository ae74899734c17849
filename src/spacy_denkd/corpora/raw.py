"""Raw text as a sample of each language's sentences, so that a small one keeps all that it has."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from spacy.language import Language

from ..errors import DenkdError
from ..formats import docs_of
from ..formats.records import Record
from ..formats.sentences import cut_as_tagged
from ..support.fingerprints import Distinct
from .described import Corpora, recut_notes
from .languages import inputs_by_language, with_language
from .sampling import Samples

_LEARNT_CHARACTERS, _RECORD_COST = 5_000_000, 100  # these wait in memory
_WORTH_MORE = 2  # times the target's sentences

Stream = Iterator[tuple[str, Record]]  # with each record's language


@dataclass(frozen=True)
class RawCorpus:
    name: str
    corpora: Corpora  # it is added to these
    nlp: Language
    records: Callable[[str, str | None], Iterator[Record]]  # of an input, in a language
    langs: Sequence[str]
    lang_column: str | None
    seed: int

    def read(self) -> None:
        corpus, corpora = self.corpora.described[self.name], self.corpora
        usual = Samples(corpus.most, self.seed, self.langs)
        more = Samples(corpus.more * corpus.most, self.seed)
        if corpus.as_given:
            self._take_first(usual)
        else:
            self._draw(usual, more if corpus.more else None)
        for lang, own in usual.items():
            if not own.total:
                raise DenkdError(f'The {self.name} has no text in "{lang}". Check --lang.')
            if own.total > len(own.kept):
                corpora.notes.append(
                    f"Took {own.size:,} of the {self.name}'s {own.total:,} distinct sentences"
                    f"{f' in {lang}' * (len(usual) > 1)} at random. --max-target 0 takes all."
                )
        corpora.languages += [lang for lang in usual if lang not in corpora.languages]
        self._add(self.name, usual)
        if len(more.kept) >= _WORTH_MORE * len(usual.kept):
            self._add("more_target", more)

    def _take_first(self, samples: Samples) -> None:
        for lang, record in chain(*self._streams()):
            own = samples[lang]
            for doc in docs_of([record], self.nlp, tags=False):
                if not 0 < own.size <= own.total:
                    own.add(doc)

    def _draw(self, usual: Samples, more: Samples | None) -> None:
        """From the distinct sentences, cut into words as the pipeline will cut them."""
        streams, is_new, recut = self._streams(), Distinct(), 0
        if self.name == "target":
            streams = self._learning_sentences(streams)
        for lang, record in chain(*streams):
            reservoirs = [x[lang] for x in (usual, more) if x is not None]
            for doc in docs_of([record], self.nlp, tags=False):
                cut = cut_as_tagged(doc, self.nlp, only_unspaced=True)
                recut += cut is not doc
                if is_new(cut, lang):
                    for reservoir in reservoirs:
                        reservoir.add(cut)
        self.corpora.notes += recut_notes(recut, f"the {self.name}")

    def _add(self, name: str, samples: Samples) -> None:
        self.corpora.parts |= {f"{name}@{lang}": own.kept for lang, own in samples.items()}
        self.corpora.docs[name] = samples.kept

    def _streams(self) -> list[Stream]:
        inputs, found = self.corpora.described[self.name].inputs, set[str]()
        if self.lang_column:
            each = (self.records(input, None) for input in inputs)
            return [with_language(x, self.lang_column, self.langs, found) for x in each]
        option = "--target" if self.name == "target" else f"--corpus {self.name}"
        return [
            zip(repeat(lang), self.records(input, lang))
            for input, lang in inputs_by_language(inputs, self.langs, option)
        ]

    def _learning_sentences(self, streams: Sequence[Stream]) -> list[Stream]:
        """The same records, once the splitter has learnt from the first of each stream."""
        firsts: list[list[tuple[str, Record]]] = [[] for _ in streams]
        for first, stream in zip(firsts, streams, strict=True):
            room = _LEARNT_CHARACTERS // len(streams)
            while room > 0 and (pair := next(stream, None)):
                first.append(pair)
                room -= len(pair[1].text) + _RECORD_COST
        langs = ",".join(sorted({lang for lang, _ in chain(*firsts)}))
        self.corpora.splitter.learn((record.text for _, record in chain(*firsts)), langs)
        return list(map(chain, firsts, streams))
