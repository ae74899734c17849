"""Text as the encoder met it in pretraining. A word stays one word, so offsets never move."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise

# Arabic vowel marks and the stroke that stretches a word, and Hebrew points.
_OPTIONAL_MARKS = re.compile("[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]")
# Fewer words in one case are as likely a name or an abbreviation.
_MIN_CASED_WORDS = 3
_LONGEST_ABBREVIATION = 5


def plain_words(
    words: Sequence[str], count_pieces: Callable[[str], int], running: bool = True
) -> list[str]:
    """Without optional marks, and with capitals put back into each line that is in one case."""
    plain = list(words)
    if _OPTIONAL_MARKS.search("".join(words)):
        plain = [_OPTIONAL_MARKS.sub("", word) or word for word in words]
    return list(chain.from_iterable(_recased(x, count_pieces, running) for x in _lines(plain)))


def spellings(word: str) -> list[str]:
    lower = word.lower()
    is_short = 1 < len(lower) <= _LONGEST_ABBREVIATION
    return [lower, lower.capitalize(), *([lower.upper()] if is_short else [])]


def _lines(words: list[str]) -> Iterator[list[str]]:
    ends = [end for end, word in enumerate(words[:-1], 1) if "\n" in word]
    return (words[start:end] for start, end in pairwise([0, *ends, len(words)]))


def _recased(line: list[str], count_pieces: Callable[[str], int], running: bool) -> list[str]:
    """A vocabulary holds a word's usual spelling whole: "Lisboa" is one piece, "lisboa" three."""
    text, least = "".join(line), _MIN_CASED_WORDS
    if text.lower() != text != text.upper():  # most lines
        return line
    cased = [i for i, word in enumerate(line) if word.lower() != word.upper()]
    if running:  # º counts as a small letter, and a long word in capitals is no abbreviation
        text = "".join(c for c in text if c.lower() != c.upper())
        least = 1 if text.isupper() and max(map(len, line)) > _LONGEST_ABBREVIATION + 1 else least
    if len(cased) < least or not (text.islower() or text.isupper()):
        return line
    for i in cased:
        line[i] = min(spellings(line[i]), key=count_pieces)
    first = line[cased[0]]
    line[cased[0]] = first.capitalize() if first.islower() else first
    return line
