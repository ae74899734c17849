from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import DenkdError
from ..files import replacing


def read_docbin(path: Path, vocab: Vocab) -> Iterator[Doc]:
    try:
        docbin = DocBin().from_disk(path)
    except (ValueError, KeyError, TypeError) as error:
        raise DenkdError(
            f"{path} is not a whole spaCy DocBin. Write it with `denkd convert`."
        ) from error
    return docbin.get_docs(vocab)


def write_docbin(path: Path, docs: Iterable[Doc]) -> int:
    """Store the words, entities and sentence starts of docs, and return how many there were."""
    docbin = DocBin(attrs=["ENT_IOB", "ENT_TYPE", "SENT_START"], docs=docs)
    with replacing(path) as temporary:
        docbin.to_disk(temporary)
    return len(docbin)


def without_annotation(doc: Doc, vocab: Vocab | None = None) -> Doc:
    """The same words, with every tag missing. `doc.ents = []` would make them gold O."""
    words, spaces = [t.text for t in doc], [bool(t.whitespace_) for t in doc]
    return Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)
