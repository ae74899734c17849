"""From a list of names to sentences that teach its labels.

A list misses most names of its kind, so a word that it lacks is not thereby O. Only the words that
are least like the listed ones are. The others stay unknown, and the teacher decides them.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab
from thinc.api import Model

from ..annotation.likeness import Likeness, Seeds, word_vectors
from ..errors import check_range
from ..formats.docbin import read_docbin, write_docbin
from ..methods.names import with_name
from ..models.encoder import build_encoder_v2
from ..pipeline.targets import know_only
from ..support.batching import by_doc
from ..support.fingerprints import files_fingerprint
from .base import Stage, joined_corpus, kinds

_MOST_SENTENCES = 500  # with a match of each label, and as many in all without one
# With fewer, the teacher learns to find none. So other listed names take the matches' places.
_LEAST_SENTENCES = 125


@kinds.register("spacy-denkd.seed.v1")
def create_seed_v1(
    text: str | list[str],
    names: str,
    labels: list[str],
    encoder: str,
    unknown: float = 0.1,
    title: str = "Find the listed names",
) -> "SeedingStage":
    check_range("unknown", unknown, 0, 1)
    inputs = {"text": str(joined_corpus(text)), "names": names}
    return SeedingStage(title, inputs, labels, encoder, unknown)


@dataclass(eq=False)
class SeedingStage(Stage):
    suffix = ".spacy"
    labels: list[str]
    encoder: str
    unknown: float  # the share of the words, for each label

    @property
    def sentences(self) -> int:
        """At most."""
        return _MOST_SENTENCES * (1 + len(self.labels))

    def settings(self) -> object:
        return [self.labels, files_fingerprint(self.encoder), self.unknown, self.options.seed]

    def run(self) -> None:
        vocab, rng = Vocab(), random.Random(self.options.seed)
        names = list(read_docbin(self.needs["names"].output, vocab))
        seeds = Seeds([name for name in names if name[0].ent_type_ in self.labels])
        found = [(doc, seeds(doc)) for doc in read_docbin(self.needs["text"].output, vocab)]
        rng.shuffle(found)
        chosen: dict[int, tuple[Doc, list[Span]]] = {}
        for label in self.labels:
            having = [x for x in found if any(span.label_ == label for span in x[1])]
            places = [span for _, spans in having for span in spans if span.label_ == label]
            own = [name for name in names if name[0].ent_type_ == label]
            for place in islice(cycle(places), max(0, _LEAST_SENTENCES - len(having))):
                doc = with_name(place, rng.choice(own)[:])
                having.append((doc, seeds(doc)))
            chosen |= {id(x): x for x in having[:_MOST_SENTENCES]}
        matched = list(chosen.values())
        others = [x for x in found if not x[1]][: max(len(matched), _MOST_SENTENCES)]
        encoder = build_encoder_v2(self.encoder, plain_text=True).initialize()
        write_docbin(self.output, self._annotated([*matched, *others], encoder))

    def _annotated(self, found: Sequence[tuple[Doc, list[Span]]], encoder: Model) -> list[Doc]:
        docs = [doc for doc, _ in found]
        vectors = np.concatenate(list(word_vectors(encoder, docs)))
        for doc, spans in found:
            doc.set_ents(spans)
        listed = np.array([token.ent_type_ for doc in docs for token in doc])
        is_unknown = np.zeros(len(listed), dtype=bool)
        for label in self.labels:
            alike = Likeness(vectors[listed == label], vectors)(vectors)
            is_unknown |= alike > np.quantile(alike[listed == ""], 1 - self.unknown)
        parts = by_doc(is_unknown & (listed == ""), docs)
        for (doc, spans), part in zip(found, parts, strict=True):
            doc.set_ents(spans, missing=[doc[i : i + 1] for i in np.flatnonzero(part).tolist()])
            know_only(doc, self.labels)
        return docs
