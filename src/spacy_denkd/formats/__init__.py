"""One reader for each format, and three ways to take what they read.

An input's name is a file, a folder, an archive, a Hugging Face data set or "-" for
standard input. docs/formats.md has the rules.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from .choice import read_file
from .docbin import without_annotation
from .hub import is_dataset, read_dataset
from .locations import STDIN, open_files, split_name
from .reading import Reading, Request, Tally
from .records import Record, without_names
from .rows import read_rows
from .sentences import MAX_TOKENS, raw_sentences, sentences
from .skimming import Limit
from .splits import is_test, split_of
from .tools import once_for_all_members


def read_records(
    name: str | Path,
    nlp: Language,
    reading: Reading | None = None,
    *,
    tags: bool = True,
    split: str = "train",
    lang: str | None = None,
    to_train: bool = False,
    limit: Limit | None = None,
) -> Iterator[Record]:
    """The texts of an input as they were written. Without `tags`, labels may be left out.

    `split` and `lang` choose a part of a data set, unless its name does. At the end, it says
    on standard error what it read and what it left out.
    """
    reading, tally = reading or Reading(), Tally()
    request = Request(nlp, tags, reading.text_columns, tally, reading.labels)
    where = "standard input" if name == STDIN else str(name)
    is_empty, file = True, None
    try:
        for record in once_for_all_members(
            _records(str(name), request, reading, split, lang), tally
        ):
            if limit and not is_dataset(split_name(str(name))[0]):
                limit.skim(str(name), split, next(iter(tally.read)))
            limit = None
            is_empty = is_empty and not record.text.strip()
            if to_train and file != record.line.file:
                file = record.line.file
                own = file.removeprefix(str(Path(name).parent)).replace(":", "/")
                if is_test(split_of(own)):
                    tally.remark("Training on {} part(s) named like a TEST split", file)
            if tags and record.doc is not None and (dropped := reading.labels.apply(record.doc)):
                tally.remark("Ignored {} entities", count=dropped)
            yield record
    except GeneratorExit:  # the caller has enough
        tally.say(where)
        raise
    if is_empty:
        cause = ", line 1: the file is empty, or" if Path(name).is_file() else ""
        left_out = [x for x in tally.sentences(where) if "empty file" not in x]
        remedy = " ".join([*left_out, "Check that it is the right input."])
        raise DenkdError(f"{where}{cause} holds no sentence. {remedy}")
    tally.say(where)


def read_docs(
    name: str | Path,
    nlp: Language,
    reading: Reading | None = None,
    *,
    tags: bool = True,
    **options: Any,
) -> Iterator[Doc]:
    """Labelled texts as they are, and raw text in sentences, cut by the tokenizer of `nlp`.

    Without `tags` no doc has any annotation, and none is longer than a sentence can be.
    """
    return docs_of(read_records(name, nlp, reading, tags=tags, **options), nlp, tags=tags)


def docs_of(records: Iterable[Record], nlp: Language, *, tags: bool) -> Iterator[Doc]:
    for record in records:
        if record.doc is None:
            yield from raw_sentences(record, nlp)
        elif not tags and len(record.doc) > MAX_TOKENS:
            yield from sentences(without_annotation(record.doc), nlp)
        elif record.text.strip():
            yield record.doc if tags else without_annotation(record.doc)


def read_gold(
    name: str | Path, nlp: Language, reading: Reading | None = None, *, split: str = "test"
) -> list[Doc]:
    """The docs of an input that has to hold entities."""
    docs = list(read_docs(name, nlp, reading, split=split))
    if not any(doc.ents for doc in docs):
        raise no_entities(name)
    return docs


def no_entities(name: object) -> DenkdError:
    return DenkdError(
        f"{name} has no entities. Give a labelled file. If it has a tag beside each token, "
        "add --input-format conll."
    )


def _records(
    name: str, request: Request, reading: Reading, split: str, lang: str | None
) -> Iterator[Record]:
    place, parts = split_name(name)
    if is_dataset(place):
        yield from read_rows(read_dataset(place, parts, split, lang, request.tally), request)
        return
    encoding = reading.encoding_of(name)
    format = reading.formats.get(name) or reading.formats.get("")
    if encoding != "utf-8":
        request.tally.remark(f"Took its encoding for {encoding}")
    for file in open_files(place, parts, split, request.tally, any_suffix=bool(format)):
        settings: Any = {"encoding": encoding, "format": format, "join_lines": reading.join_lines}
        for record in read_file(file, request, **settings):
            named = {"file": file.member} if file.member else {}
            yield record._replace(fields=named | without_names(record.fields, named))
