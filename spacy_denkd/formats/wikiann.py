"""WikiANN (Pan et al. 2017, with the splits of Rahimi et al. 2019), for the workflows."""

from collections.abc import Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .hub import config_names, load_splits, rows_of
from .reading import Request
from .rows import read_rows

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
