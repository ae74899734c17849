from collections.abc import Iterable, Iterator
from itertools import pairwise

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from .lines import Line

_SENTENCIZER = Sentencizer()


def read_text(lines: Iterable[Line], nlp: Language) -> Iterator[Doc]:
    """Raw text with one or more sentences on each line."""
    for line in lines:
        yield from sentences(line, line.text, nlp)


def sentences(line: Line, text: str, nlp: Language) -> Iterator[Doc]:
    """A doc without annotation for each sentence of `text`."""
    doc = _SENTENCIZER(tokenise(line, " ".join(text.split()), nlp))
    starts = [_with_opening_marks(doc, sentence.start) for sentence in doc.sents]
    for start, end in pairwise([*starts, len(doc)]):
        sentence = doc[start:end]
        spaces = [bool(token.whitespace_) for token in sentence[:-1]]
        yield Doc(nlp.vocab, words=[token.text for token in sentence], spaces=[*spaces, False])


def tokenise(line: Line, text: str, nlp: Language) -> Doc:
    if len(text) > nlp.max_length:
        raise line.fault(f"a text may have {nlp.max_length:,} characters at most. Split it.")
    return nlp.make_doc(text)


def _with_opening_marks(doc: Doc, start: int) -> int:
    """spaCy leaves the ¿ or « that opens a sentence at the end of the one before."""
    first = start
    while first and doc[first - 1].is_punct and not doc[first - 1].whitespace_:
        first -= 1
    return first if first and doc[first - 1].whitespace_ else start
