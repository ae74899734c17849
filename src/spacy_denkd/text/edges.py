"""A name without the debris at its edges, and without a bracket or quote that lacks its partner."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from .splitting import LONGEST_ABBREVIATION

_is_loose = regex.compile(r"[\p{Terminal_Punctuation}\p{Pd}…·•*†‡|/\\_=¿¡]+").fullmatch
_is_single_quote = regex.compile("['‘’‚‛‹›`]").fullmatch
_is_quote = regex.compile(r"\p{Quotation_Mark}|''|``").fullmatch
_opens = regex.compile(r"[\p{Ps}<]").search
_closes = regex.compile(r"[\p{Pe}>]").search
_takes_stop = regex.compile(r"[JS]r|Inc|Ltda?|Corp|(?:\p{Lu}{1,2}\.)+\p{Lu}{1,2}").fullmatch


def clean_edges(words: Sequence[str], end: int, may_grow: bool) -> tuple[int, int]:
    """The name in `words[:end]`, which may be empty. A word after it is its context."""
    start = 0
    if may_grow and _unmatched(words, start, end)[-1:] > [start]:
        # In Joaquín "El Chapo, only the last mark is missing.
        end += not _unmatched(words, start, end + 1)
    while cuts := _unmatched(words, start, end):  # what an open bracket holds is an aside
        parts = ((a + 1, b) for a, b in pairwise([start - 1, *cuts, end]) if a + 1 < b)
        start, end = next(parts, (start, start))
    partners = _partners(words, start, end)
    while start < end:
        first, last = words[start], words[end - 1]
        is_stray = _is_single_quote(last) and end - 1 not in partners
        if partners.get(start) == end - 1:
            start, end = start + 1, end - 1
        elif _is_loose(first) or (_is_single_quote(first) and start not in partners):
            start += 1
        elif is_stray or (_is_loose(last) and not _is_spelling(words, end - 1)):
            end -= 1
        else:
            break
    return start, end


def _is_spelling(words: Sequence[str], i: int) -> bool:
    """The mark of Yahoo!, and the stop of an abbreviation."""
    before, after = words[i - 1], "".join(words[i + 1 : i + 2])
    if words[i] == ".":
        is_short = before.istitle() and len(before) <= LONGEST_ABBREVIATION
        goes_on = after.islower() or after in (",", ".")
        return (is_short and goes_on) or bool(_takes_stop(before))
    return words[i] == "!" and before[0].isupper()


def _kind(word: str) -> str:
    if _is_quote(word):  # languages disagree on which way round they go
        return "'" if _is_single_quote(word) else '"'
    opens, closes = bool(_opens(word)), bool(_closes(word))
    return "" if opens == closes else "(" if opens else ")"


def _partners(words: Sequence[str], start: int, end: int) -> dict[int, int]:
    """The place of each bracket's or quote's partner."""
    partners: dict[int, int] = {}
    waiting: list[tuple[str, int]] = []
    for i in range(start, end):
        kind = _kind(words[i])
        while kind in ('"', ")") and waiting and waiting[-1][0] == "'":
            waiting.pop()
        if waiting and waiting[-1][0] + kind in ("()", '""', "''"):
            partners[i] = waiting.pop()[1]
            partners[partners[i]] = i
        elif kind:
            waiting.append((kind, i))
    return partners


def _unmatched(words: Sequence[str], start: int, end: int) -> list[int]:
    """A single quote may be an apostrophe."""
    partners = _partners(words, start, end)
    return [i for i in range(start, end) if i not in partners and _kind(words[i]) not in ("", "'")]
