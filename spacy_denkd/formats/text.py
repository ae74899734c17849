from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from .lines import Line


def read_text(lines: Iterable[Line], nlp: Language) -> Iterator[Doc]:
    """Raw text with one or more sentences on each line."""
    for line in lines:
        yield from sentences(line, line.text, nlp)


def sentences(line: Line, text: str, nlp: Language) -> Iterator[Doc]:
    """A doc without annotation for each sentence of `text`."""
    for sentence in _SENTENCIZER(tokenise(line, " ".join(text.split()), nlp)).sents:
        spaces = [bool(token.whitespace_) for token in sentence[:-1]]
        yield Doc(nlp.vocab, words=[token.text for token in sentence], spaces=[*spaces, False])


def tokenise(line: Line, text: str, nlp: Language) -> Doc:
    if len(text) > nlp.max_length:
        raise line.fault(f"a text may have {nlp.max_length:,} characters at most. Split it.")
    return nlp.make_doc(text)


_SENTENCIZER = Sentencizer()
