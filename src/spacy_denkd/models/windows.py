from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.tokens import Doc

from ..errors import check_range
from ..text.markup import as_shown
from ..text.pieces import Piecer, Window
from ..text.plain import plain_words
from ..text.tags import Ints
from ..text.tokens import words_of


@dataclass(frozen=True)
class Windowing:
    """How an encoder reads docs."""

    size: int
    overlap: int
    plain_text: bool
    running: bool  # the text as a reader sees it, and not each token alone

    def __post_init__(self) -> None:
        check_range("window", self.size, 8)
        check_range("overlap", self.overlap, 0, self.size // 2)

    def words(self, doc: Doc, piecer: Piecer) -> tuple[list[str], list[bool]]:
        """Each token as the encoder gets it, and whether a space follows."""
        words, spaces = words_of(doc), doc.to_array("SPACY").astype(bool).tolist()
        words = list(map(as_shown, words)) if self.running else words
        return plain_words(words, piecer.count, self.running) if self.plain_text else words, spaces

    def __call__(
        self, docs: Sequence[Doc], piecer: Piecer, *, to_predict: bool
    ) -> Iterator[Window]:
        """The windows of all the docs, with their words counted from the first doc's start.

        To predict, they end at sentence ends, so that little is encoded twice.
        """
        offset = 0
        for doc in docs:
            for window in piecer.windows(
                *self.words(doc, piecer),
                size=self.size,
                overlap=self.overlap,
                at_sentences=to_predict,
                running=self.running,
            ):
                yield Window(window.ids, window.words + offset, window.firsts)
            offset += len(doc)


def pieces_in(window: Window) -> int:
    return len(window.ids)


def tagged_pieces(batch: Sequence[Window]) -> tuple[list[Ints], Ints]:
    """Each window's distinct first pieces, and which of them all each word takes."""
    are_new = [np.append(True, x.firsts[1:] > x.firsts[:-1]) for x in batch]
    firsts = [window.firsts[is_new] for window, is_new in zip(batch, are_new, strict=True)]
    return firsts, np.concatenate(are_new).cumsum() - 1
