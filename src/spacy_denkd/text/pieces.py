"""From words to an encoder's pieces, and from pieces to windows."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np
from tokenizers import Encoding, Tokenizer

from .breaks import sentence_starts
from .tags import Ints
from .words import has_running

# The encoder sees no more of one word than this. Only the first piece is tagged.
MAX_WORD_CHARACTERS = 100
MAX_WORD_PIECES = 24

_CACHED_WORDS = 50_000
_SPACE_MARKS = "▁Ġ"  # how SentencePiece and byte-level vocabularies write a space
_PLAIN_PUNCTUATION = str.maketrans(
    {**dict.fromkeys("‘’‚‛`´", "'"), **dict.fromkeys("“”„‟", '"'), **dict.fromkeys("‐‑‒–—―", "-")}
    | {"…": "..."}
)

Cut = tuple[list[int], Sequence[int | None]]  # pieces, and the place of each token among them


def visible(word: str) -> str:
    """A word without its outer whitespace and the characters that print nothing."""
    if word.isalnum():  # most words
        return word
    if not word.isprintable():
        word = "".join(" " if c.isspace() else c for c in word if c.isprintable() or c.isspace())
    return word.replace("\ufffd", "").strip()


def normalise(word: str) -> str:
    """A word as encoders know it: mBERT has no piece for a curly quote or a long dash."""
    word = unicodedata.normalize("NFC", visible(word))
    return word[:MAX_WORD_CHARACTERS].translate(_PLAIN_PUNCTUATION)


@dataclass(frozen=True)
class Window:
    """A stretch of text that the encoder reads at once."""

    ids: Ints  # (pieces,), special pieces included
    words: Ints  # the words that take their vector from this window
    firsts: Ints  # for each of those words, where in `ids` its first piece is. Some share one.


class Piecer:
    """Cuts a spaced word alone, so that its edge is a piece's edge."""

    def __init__(self, tokenizer_json: str) -> None:
        self._json = tokenizer_json.encode()  # a str would take four bytes for each character
        self._tokenizer = Tokenizer.from_buffer(self._json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a literal [SEP] is text
        probe = self._tokenizer.encode("a")
        text = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.opening, self.closing = probe.ids[: text[0]], probe.ids[text[-1] + 1 :]
        self._cut = lru_cache(_CACHED_WORDS)(self._cut_word)

    @property
    def tokenizer_json(self) -> str:
        return self._json.decode()

    def __reduce__(self) -> tuple[type["Piecer"], tuple[str]]:
        return Piecer, (self.tokenizer_json,)

    def windows(
        self,
        words: Sequence[str],
        spaces: Sequence[bool],
        *,
        size: int,
        overlap: int,
        at_sentences: bool = False,
        running: bool = False,
    ) -> Iterator[Window]:
        """Cover a text with windows of at most `size` pieces.

        `spaces` says whether a space follows each word. A word belongs to the window
        in which it is most central, and a word without pieces belongs to none. With
        `at_sentences`, windows end where a sentence does, and overlap only inside a long one.
        With `running`, text without spaces is cut as it stands, and not token by token.
        """
        ids: list[int] = []
        owners, firsts, offsets = [], [], []
        spaced = True
        for low, high in runs(words, spaces) if running else pairwise(range(len(words) + 1)):
            if high - low == 1:  # most words
                pieces, first = self._cut(words[low], spaced)
                offsets.append(len(ids))
                if pieces:
                    owners.append(low)
                    firsts.append(len(ids) + first)
            else:
                run = words[low:high]
                pieces, places = self._cut_run(run, spaced) or self._cut_apart(run, spaced)
                for i, place in enumerate(places, low):
                    offsets.append(len(ids) + (place if i > low and place else 0))
                    if place is not None:
                        owners.append(i)
                        firsts.append(len(ids) + place)
            ids.extend(pieces)
            spaced = spaces[high - 1] or words[high - 1].isspace() or (spaced and not pieces)
        room = size - len(self.opening) - len(self.closing)
        owner, position = np.array(owners, dtype=int), np.array(firsts, dtype=int)
        breaks = sentence_starts(words) if at_sentences and len(ids) > room else ()
        for begin, end in _stretches([*(offsets[i] for i in breaks), len(ids)], room):
            starts = [begin + start for start in _window_starts(end - begin, room, overlap)]
            handovers = ((left + room + right + 1) // 2 for left, right in pairwise(starts))
            edges = [bisect_left(firsts, piece) for piece in (begin, *handovers, end)]
            for start, low, high in zip(starts, edges, edges[1:], strict=False):
                if low < high:
                    inner = ids[start : min(start + room, end)]
                    yield Window(
                        ids=np.array(self.opening + inner + self.closing),
                        words=owner[low:high],
                        firsts=position[low:high] - start + len(self.opening),
                    )

    @cached_property
    def _unknown(self) -> int | None:
        # A Unigram model does not tell its own, and parsing the whole vocabulary takes a second.
        if found := re.search(rb'"unk_id":\s*(\d+)', self._json):
            return int(found[1])
        return self._tokenizer.token_to_id(getattr(self._tokenizer.model, "unk_token", "") or "")

    def is_unknown(self, word: str) -> bool:
        """Whether the piece that stands for the word is the one for unknown text."""
        pieces, first = self._cut(word, True)
        return bool(pieces) and pieces[first] == self._unknown

    def count(self, word: str) -> int:
        """Its pieces. An unknown word counts as the longest."""
        return MAX_WORD_PIECES if self.is_unknown(word) else len(self._cut(word, True)[0])

    def pieces(self, word: str) -> list[int]:
        """Those that have text, as after a space."""
        pieces, first = self._cut(word, True)
        return pieces[first:]

    def ids_of(self, word: str) -> set[int]:
        """The pieces that a word or a run can have, with a space before it or without."""
        whole = self._encode(normalise(word)).ids if has_running(word) else ()
        return {*self._cut(word, True)[0], *self._cut(word, False)[0], *whole}

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(" " + text, add_special_tokens=False)

    def _cut_apart(self, words: Sequence[str], spaced: bool) -> Cut:
        ids: list[int] = []
        places: list[int | None] = []
        for word in words:
            pieces, first = self._cut(word, spaced and not ids)
            places.append(len(ids) + first if pieces else None)
            ids += pieces
        return ids, places

    def _cut_run(self, words: Sequence[str], spaced: bool) -> Cut | None:
        """None, if an unknown character would take its neighbours with it."""
        texts = [word if len(word) == 1 and word.isalpha() else normalise(word) for word in words]
        encoding = self._encode("".join(texts))
        ids, offsets = encoding.ids, encoding.offsets
        if not ids:
            return None
        if is_bare := len(ids) > 1 and encoding.tokens[0] in _SPACE_MARKS:
            ids, offsets = (ids, offsets) if spaced else (ids[1:], offsets[1:])
        ends = [end for _, end in offsets]
        starts = accumulate(map(len, texts[:-1]), initial=1)
        places = [min(bisect_right(ends, x, is_bare and spaced), len(ids) - 1) for x in starts]
        if any(a == b and ids[a] == self._unknown for a, b in pairwise(places)):
            return None
        return ids, places

    def _cut_word(self, word: str, spaced: bool) -> tuple[list[int], int]:
        """A word's pieces, and which of them is the first that has text."""
        text = normalise(word)
        if not text:
            return [], 0
        encoding = self._encode(text)
        ids = encoding.ids[:MAX_WORD_PIECES]
        if not ids or encoding.tokens[0][0] not in _SPACE_MARKS:
            return ids, 0
        rest = encoding.tokens[0][1:]
        if not rest and len(ids) > 1:
            return (ids, 1) if spaced else (ids[1:], 0)
        if not spaced and (unspaced := self._tokenizer.token_to_id(rest)) is not None:
            ids[0] = unspaced
        return ids, 0


def runs(words: Sequence[str], spaces: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """The tokens between two spaces, if any is in a running script. Others are each alone."""
    if not has_running("".join(words)):
        yield from pairwise(range(len(words) + 1))
        return
    low = length = 0
    for high, word in enumerate(words, 1):
        length += len(word)
        after = "".join(words[high : high + 1])
        is_full = length + len(after) > MAX_WORD_CHARACTERS  # WordPiece gives up on a longer one
        if spaces[high - 1] or is_full or not visible(word) or not visible(after):
            is_running = has_running("".join(words[low:high]))
            yield from [(low, high)] if is_running else pairwise(range(low, high + 1))
            low, length = high, 0


def _stretches(ends: Sequence[int], room: int) -> Iterator[tuple[int, int]]:
    """As many whole sentences as fit into the room, or else one."""
    begin = last = 0
    for end in ends:
        if end - begin > room and last > begin:
            yield begin, last
            begin = last
        last = end
    yield begin, last


def _window_starts(length: int, room: int, overlap: int) -> list[int]:
    """As few windows as overlap enough, evenly spread so that the last one is full too."""
    if (spare := length - room) <= 0:
        return [0]
    return np.linspace(0, spare, 1 - spare // -(room - overlap)).round().astype(int).tolist()
