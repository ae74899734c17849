"""WikiANN (Pan et al. 2017, with the splits of Rahimi et al. 2019), for the workflows."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..support.fingerprints import distinct
from .hub import config_names, load_splits, rows_of
from .reading import Request
from .rows import read_rows

_SENTENCE_WORDS = 10
_FULL_STOPS = frozenset(".。।։۔።")
_FEW_SENTENCES = 100
_REMEDY = (
    "Give a folder that holds WikiANN with `spacy project run all . --vars.wikiann FOLDER`, "
    "or try the sample that needs no data set: `spacy project run demo`."
)


def load_wikiann(name: str, lang: str, remedy: str = _REMEDY) -> Any:
    """One language's splits, from a data set on the hub or from a folder laid out like it."""
    return load_splits(name, lang, config_names(name, remedy), remedy)


def split_docs(split: Any, nlp: Language, *, with_tags: bool) -> Iterator[Doc]:
    """A doc for each sentence. Without tags, their column is never read."""
    columns = split.select_columns(["tokens", "ner_tags"] if with_tags else ["tokens"])
    records = read_rows(rows_of(columns, "WikiANN"), Request(nlp, with_tags))
    return (record.doc for record in records if record.doc)


def whole_sentences(lines: Iterable[Doc], most: int) -> list[Doc]:
    """The lines that are running text, and not a title. If they are few, the longest others too."""

    def is_whole(doc: Doc) -> bool:
        return len(doc) >= _SENTENCE_WORDS and doc[-1].text in _FULL_STOPS

    ranked = sorted(distinct(lines), key=lambda doc: (0, 0) if is_whole(doc) else (1, -len(doc)))
    return ranked[: min(most, max(_FEW_SENTENCES, sum(map(is_whole, ranked))))]
