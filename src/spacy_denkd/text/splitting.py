"""Where sentences begin, in any script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from .markup import as_shown, is_block
from .words import has_running

# What stands among the abbreviations for a small number, if the language writes 3. for third.
ORDINAL = "0"
LONGEST_ABBREVIATION = 4
PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n|[\u2029\f]")

_is_stop = regex.compile(r"[\p{Sentence_Terminal}…\u037e།༎។៕]+|፡፡+").fullmatch
_is_doubtful = regex.compile("[.!?…]+").fullmatch
# Keyboards lack these scripts' own marks.
_STAND_INS = {
    ":": regex.compile(r"\p{Armenian}").match,
    ";": regex.compile(r"\p{Greek}").match,
    "::": regex.compile(r"\p{Ethiopic}").match,
}
_is_pause = regex.compile(r"\p{Terminal_Punctuation}").match
_closes = regex.compile(r"\p{Pe}").match
_is_quote_or_dash = regex.compile(r"[\p{Quotation_Mark}\p{Pd}]").match
_opens = regex.compile(r"[\p{Pi}\p{Ps}\p{Pd}]|<(?!/|(?i:br))").match
_is_initials = regex.compile(r"(?:\p{L}\p{M}*\p{L}?\.)+").fullmatch
# Dr, St, Dkt and their like, in any language, and the titles with a vowel that many share.
_is_title = regex.compile(
    r"[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}|Dra|Sra|Srta|Mme|Mlle|Prof|Hon|Rev|Gen|Gov|Sen"
).fullmatch
_LOOKAHEAD = 6  # tokens from a sentence's start to its first word


@dataclass(frozen=True)
class Splitter:
    """A stop after one of the `abbreviations` ends a sentence only before one of the `starters`."""

    abbreviations: frozenset[str] = frozenset({ORDINAL})
    starters: frozenset[str] = frozenset()  # in lower case

    def starts(self, words: Sequence[str], spaces: Sequence[bool]) -> Iterator[int]:
        """The first token of each sentence but the first."""
        has_capitals = not "".join(words).islower()
        is_open, start = False, 0  # whether the sentence has a word yet
        for i, word in enumerate(words):
            if word.isalnum():
                is_open = True
            elif not is_open or i < start:
                is_open = is_open or any(map(str.isalnum, as_shown(word)))
            elif (is_sure := ends_paragraph(word) or is_block(word)) or _may_end(words, i):
                start = _after_closing_marks(words, spaces, i + 1)
                if start < len(words) and (
                    is_sure or self._ends(words, spaces, i, start, has_capitals)
                ):
                    is_open = False
                    yield start

    def _ends(
        self, words: Sequence[str], spaces: Sequence[bool], i: int, start: int, has_capitals: bool
    ) -> bool:
        marks = words[i:start]
        if any(ends_paragraph(mark) or is_block(mark) for mark in marks):
            return True
        shown = map(as_shown, words[start : start + _LOOKAHEAD])
        after = next((word for word in shown if word[:1].isalnum()), "")
        if not after or _is_pause(words[start]):
            return False
        is_initials = bool(_is_initials(words[i]))
        if not is_initials and not _is_doubtful(words[i]):
            return True
        # Georgian has only small letters, and no title case for them.
        is_small = after.islower() and after[0].title() != after[0]
        is_tight = not any(spaces[i:start]) and not any(as_shown(x).isspace() for x in marks)
        if (is_small and has_capitals) or (
            is_tight and not (after.istitle() or has_running(after))
        ):
            return False
        before = "" if spaces[i - 1] else words[i - 1]
        if is_initials or (marks[0] == "." and self._is_abbreviation(before, after)):
            return not is_small and after.lower() in self.starters
        return True

    def _is_abbreviation(self, word: str, after: str) -> bool:
        if word.isdecimal():
            return len(word) <= 2 and ORDINAL in self.abbreviations
        if not word[:1].isalpha() or has_running(word):
            return False
        is_reference = after[0].isdigit() and len(word) < LONGEST_ABBREVIATION  # No. 5
        return len(word) == 1 or is_reference or word in self.abbreviations or bool(_is_title(word))


def ends_paragraph(space: str) -> bool:
    return space.isspace() and bool(PARAGRAPH_END.search(space))


def _may_end(words: Sequence[str], i: int) -> bool:
    word = words[i]
    if word in _STAND_INS:
        return bool(_STAND_INS[word](words[i - 1]))
    return bool(_is_stop(word) or _is_initials(word))


def _after_closing_marks(words: Sequence[str], spaces: Sequence[bool], i: int) -> int:
    """Further stops, closing quotes, footnote marks and blanks stay with their sentence."""
    while i < len(words):
        word, touches_last = words[i], not spaces[i - 1] and not words[i - 1].isspace()
        touches_next = not spaces[i] and i + 1 < len(words) and not words[i + 1].isspace()
        shown = as_shown(word)
        if _is_quote_or_dash(shown):
            is_french = shown == "»" and not touches_next
            stays = is_french or (touches_last and not (touches_next and _opens(shown)))
        elif shown.strip() and shown.isprintable():
            stays = bool(_is_stop(word) or _closes(word))
        else:
            stays = not (word[0] == "<" and _opens(word))
        if not stays:
            break
        i += 1
    return i
