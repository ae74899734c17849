"""What text from the web holds besides its words: tags, footnote marks and addresses."""

import html

import regex

_BLOCKS = "article|blockquote|dd|div|dt|figcaption|h[1-6]|hr|li|ol|p|section|table|td|th|tr|ul"
_INLINE = "a|b|br|em|font|i|span|strong|sub|sup|u"
# Korean and Chinese put names between angle brackets, so <KBS> is no tag.
_TAG = (
    r"<!--[^<>]*+>|<!(?i:doctype)[^<>]*+>|<(?i:script|style)\b[^<>]*+>[^<]*+</[A-Za-z]++>"
    rf"|<(?:[a-z][a-z0-9:-]*+|(?i:{_BLOCKS}|{_INLINE}))\s*+/?>"
    r"|</[A-Za-z][\w:-]*+\s*+>|<[A-Za-z][\w:-]*+\s[^<>=]*+=[^<>]*+>"
)
# [1], [2, 3], [a], [nota 3] and, where it touches the word before, [citation needed].
_FOOTNOTE = (
    r"\[(?:\^?\d{1,4}(?:[,–-] ?\d{1,4}){0,9}|\p{Ll}|[\p{Ll}\p{Lo}N]\p{L}{0,11}\.? ?\d{1,3})\]"
    r"|(?<![\s\[])\[\p{Ll}{2,20}(?: \p{Ll}{1,20}){1,2}\]"
)
SUPERSCRIPTS = "[⁰¹²³⁴-⁹]++"
REFERENCE = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_IN_URL = r"[[\p{L}\p{M}\p{N}!-~]--[<>\"()\[\]{}|\\\p{Han}\p{Hangul}\p{Hira}\p{Kana}\p{Thai}]]"
ADDRESS = (
    rf"(?i:(?:https?|ftp)://|www\.)(?:{_IN_URL}|\({_IN_URL}*+\))+(?<![.,;:!?'*])"
    r"|(?:mailto:)?[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]++)++"
)

find_markup = regex.compile(f"{_TAG}|{_FOOTNOTE}").finditer
is_address = regex.compile(ADDRESS, regex.V1).fullmatch
is_block = regex.compile(rf"</?(?:{_BLOCKS})\b.*>", regex.IGNORECASE | regex.DOTALL).fullmatch
_is_markup = regex.compile(f"{_TAG}|{_FOOTNOTE}|{SUPERSCRIPTS}|{REFERENCE}").fullmatch
_is_line_break = regex.compile(r"</?br\b", regex.IGNORECASE).match


def is_markup(word: str) -> bool:
    """&amp; is none: between two words, it may well be part of a name."""
    return not word.isalpha() and word != "&amp;" and bool(_is_markup(word))


def as_shown(word: str) -> str:
    """What a reader of the page sees of a token."""
    if word.isalpha():
        return word
    if "&" in word and ";" in word and word[0] != "<":
        return html.unescape(word)
    if is_markup(word):
        return " " if is_block(word) or _is_line_break(word) else ""
    return word
