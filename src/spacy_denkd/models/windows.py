from collections.abc import Iterator, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from ..text.pieces import Piecer, Window
from ..text.plain import plain_words


def windows_of(
    docs: Sequence[Doc],
    piecer: Piecer,
    size: int,
    overlap: int,
    plain_text: bool,
    *,
    to_predict: bool,
) -> Iterator[Window]:
    """The windows of all the docs, with their words counted from the first doc's start.

    To predict, they end at sentence ends, so that little is encoded twice.
    """
    offset = 0
    for doc in docs:
        words, spaces = [token.text for token in doc], doc.to_array("SPACY").astype(bool).tolist()
        words = plain_words(words, piecer.count) if plain_text else words
        for window in piecer.windows(
            words, spaces, size=size, overlap=overlap, at_sentences=to_predict
        ):
            yield replace(window, words=window.words + offset)
        offset += len(doc)


def pieces_in(window: Window) -> int:
    return len(window.ids)
