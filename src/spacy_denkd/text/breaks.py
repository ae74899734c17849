"""Places where a long text can be cut without parting a name from its context."""

from collections.abc import Iterator, Sequence

_SURE_ENDS = frozenset("。！？؟।॥።։။។")
_LONGEST_ABBREVIATION = 4


def sentence_starts(words: Sequence[str]) -> Iterator[int]:
    """Only the nearly certain ones: a missed one costs little, and "Sr. Silva" is one name."""
    for i in range(2, len(words)):
        before, mark = words[i - 2 : i]
        if mark in (".", "!", "?"):
            if len(before) > _LONGEST_ABBREVIATION and not words[i].islower():
                yield i
        elif mark in _SURE_ENDS or mark.count("\n") > 1:
            yield i
