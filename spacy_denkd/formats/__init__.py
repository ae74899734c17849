"""One reader for each format. `read_docs` picks the right one."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DenkdError
from .columns import looks_like_columns, read_columns
from .docbin import read_docbin
from .jsonl import read_jsonl
from .lines import peek_lines
from .text import read_text

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TEXT_SUFFIXES = (".txt", "")


def read_docs(path: Path, nlp: Language, encoding: str = "utf-8") -> Iterator[Doc]:
    """The docs in a labelled or raw file. Raw text is cut by the tokenizer of `nlp`."""
    suffix = path.suffix.lower()
    if suffix == ".spacy":
        docs = read_docbin(path, nlp.vocab)
    else:
        head, lines = peek_lines(path, encoding)
        if suffix in _JSON_SUFFIXES or (head and head[0].text.lstrip().startswith('{"')):
            docs = read_jsonl(lines, nlp)
        elif suffix in _TEXT_SUFFIXES and not looks_like_columns(head):
            docs = read_text(lines, nlp)
        else:
            docs = read_columns(head, lines, nlp.vocab)
    first = next(docs, None)
    if first is None:
        raise DenkdError(
            f"{path}, line 1: the file is empty, or holds no sentence. Check its path."
        )
    yield first
    yield from docs


def read_gold(path: Path, nlp: Language, encoding: str = "utf-8") -> list[Doc]:
    """The docs of a file that has to hold entities."""
    docs = list(read_docs(path, nlp, encoding))
    if not any(doc.ents for doc in docs):
        raise DenkdError(f"{path} has no entities. Give a labelled file.")
    return docs
