from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import DenkdError
from ..support.files import replacing
from ..text.tokens import words_of
from .lines import Line
from .reading import Request
from .records import Record
from .skimming import Limit

# A DocBin is built in memory, and msgpack cannot read back a field of over 2 GB.
DOCBIN_LIMIT = Limit(50_000_000, "tokens", "A DocBin holds no more: split the input.")


def read_docbin(path: Path, vocab: Vocab, about: int = 0) -> Iterator[Doc]:
    """With `about`, only that many or a few fewer, at even steps."""
    with path.open("rb") as stream:
        docbin = _load(str(path), stream)
    if about:
        for name in ("tokens", "spaces", "cats", "span_groups", "user_data", "flags"):
            setattr(docbin, name, (x := getattr(docbin, name))[:: -(-len(x) // about) or 1])
    return docbin.get_docs(vocab)


def read_docbin_records(name: str, stream: IO[bytes], request: Request) -> Iterator[Record]:
    for number, doc in enumerate(_load(name, stream).get_docs(request.nlp.vocab), 1):
        request.tally.read["doc(s)"] += 1
        yield Record.of(Line(name, number, unit="doc"), doc)


def new_docbin(*, user_data: bool = False) -> DocBin:
    """For the words, entities and sentence starts of docs."""
    return DocBin(attrs=["ENT_IOB", "ENT_TYPE", "ENT_ID", "SENT_START"], store_user_data=user_data)


def write_docbin(path: Path, parts: Iterable[Doc | DocBin], *, user_data: bool = False) -> int:
    """Returns how many docs there were."""
    docbin, tokens = new_docbin(user_data=user_data), 0
    for part in parts:
        tokens += len(part) if isinstance(part, Doc) else sum(map(len, part.tokens))
        if tokens > DOCBIN_LIMIT.most:
            raise DOCBIN_LIMIT.fault(path)
        docbin.add(part) if isinstance(part, Doc) else docbin.merge(part)
    with replacing(path) as temporary:
        docbin.to_disk(temporary)
    return len(docbin)


def without_annotation(doc: Doc, vocab: Vocab | None = None) -> Doc:
    """The same words, with every tag missing. `doc.ents = []` would make them gold O."""
    words, spaces = words_of(doc), [bool(t.whitespace_) for t in doc]
    return Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)


def _load(name: str, stream: IO[bytes]) -> DocBin:
    try:
        return DocBin().from_bytes(stream.read())
    except Exception as error:  # those of msgpack, and of whatever decompresses it
        raise DenkdError(
            f"{name} is not a whole spaCy DocBin. Write it with `denkd convert`."
        ) from error
