"""One reader for each format, and three ways to take what they read.

An input's name is a file, a folder, an archive, a Hugging Face data set or "-" for
standard input. docs/formats.md has the rules.
"""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from .columns import looks_like_columns, read_columns
from .docbin import read_docbin_records, without_annotation
from .hub import is_dataset, read_dataset
from .jsonl import parse_jsonl
from .lines import peek_lines
from .locations import (
    COLUMN_SUFFIXES,
    JSON_SUFFIXES,
    STDIN,
    TEXT_SUFFIXES,
    File,
    open_files,
    split_name,
)
from .records import Record
from .rows import read_rows
from .sentences import MAX_TOKENS, sentences
from .text import read_text, tokenise


def read_records(
    name: str | Path,
    nlp: Language,
    encoding: str = "utf-8",
    *,
    tags: bool = True,
    split: str = "train",
    lang: str | None = None,
) -> Iterator[Record]:
    """The texts of an input as they were written. Without `tags`, labels may be left out.

    `split` and `lang` choose a part of a data set, unless its name does.
    """
    place, parts = split_name(str(name))
    if is_dataset(place):
        records = read_rows(read_dataset(place, parts, split=split, lang=lang), nlp, tags=tags)
    else:
        files = open_files(place, parts, split)
        records = (record for file in files for record in _read_file(file, nlp, encoding, tags))
    is_empty = True
    for record in records:
        is_empty = is_empty and not record.text.strip()
        yield record
    if is_empty:
        where = "standard input" if place == STDIN else name
        cause = ", line 1: the file is empty, or" if Path(place).is_file() else ""
        raise DenkdError(f"{where}{cause} holds no sentence. Check that it is the right input.")


def read_docs(
    name: str | Path,
    nlp: Language,
    encoding: str = "utf-8",
    *,
    tags: bool = True,
    split: str = "train",
    lang: str | None = None,
) -> Iterator[Doc]:
    """Labelled texts as they are, and raw text in sentences, cut by the tokenizer of `nlp`.

    Without `tags` no doc has any annotation, and none is longer than a sentence can be.
    """
    for record in read_records(name, nlp, encoding, tags=tags, split=split, lang=lang):
        if record.doc is None:
            yield from sentences(tokenise(record.line, " ".join(record.text.split()), nlp))
        elif not tags and len(record.doc) > MAX_TOKENS:
            yield from sentences(without_annotation(record.doc))
        elif record.text.strip():
            yield record.doc if tags else without_annotation(record.doc)


def read_gold(
    name: str | Path, nlp: Language, encoding: str = "utf-8", *, split: str = "test"
) -> list[Doc]:
    """The docs of an input that has to hold entities."""
    docs = list(read_docs(name, nlp, encoding, split=split))
    if not any(doc.ents for doc in docs):
        raise DenkdError(f"{name} has no entities. Give a labelled file.")
    return docs


def _read_file(file: File, nlp: Language, encoding: str, tags: bool) -> Iterator[Record]:
    if file.suffix == ".spacy":
        return read_docbin_records(file.name, file.stream, nlp.vocab)
    head, lines = peek_lines(file.name, file.stream, encoding)
    if file.suffix in JSON_SUFFIXES or (head and head[0].text.lstrip().startswith('{"')):
        return read_rows(parse_jsonl(lines), nlp, tags=tags)
    # Where labels are wanted, an unknown suffix is more likely columns with a fault.
    may_be_text = file.suffix in TEXT_SUFFIXES or not (tags or file.suffix in COLUMN_SUFFIXES)
    if may_be_text and not looks_like_columns(head):
        return read_text(head, lines)
    return read_columns(head, lines, nlp.vocab)
