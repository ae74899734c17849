"""Where tokens begin and end between two spaces, by Unicode's classes of characters."""

import regex

from .markup import ADDRESS, REFERENCE, SUPERSCRIPTS

# A name may end anywhere in a run of these, so each character is a token. They are the scripts
# without spaces, and Korean, which writes a particle onto its name.
_RUNNING = (
    r"[[\p{Line_Break=Complex_Context}\p{Line_Break=Conditional_Japanese_Starter}\p{Han}"
    r"\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Hangul}\p{Yi}\p{Tibetan}]&&[\p{L}\p{M}\p{Nl}]]"
)
_MARK = r"[\p{M}\p{Join_Control}\xad]"
_LETTER = rf"[[\p{{L}}\p{{Nd}}\p{{Nl}}]--{_RUNNING}]"
_SPELT = r"&[A-Za-z]{1,2}(?:acute|caron|cedil|circ|grave|lig|ring|slash|tilde|uml);"  # P&eacute;rez
_LETTERS = rf"(?:{_LETTER}++{_MARK}*+|{_SPELT})++"
_APOSTROPHE = "(?:['’`´]|&#0?39;|&apos;|&rsquo;)"
_ENDS = rf"(?!{_LETTER}|{_MARK})"
_JOINERS = (
    rf"{_APOSTROPHE}(?![sS]{_ENDS})",  # O'Brien and Мар'яна, but not Ana's
    r"(?<=\d)[.,:/\p{Word_Break=MidNum}](?=\d)",
    rf"(?<=\p{{Cased}}):(?=\p{{Ll}}{{1,5}}{_ENDS})",  # EU:s, S:t
    r"(?<=[\p{Latin}\d])\.(?=[a-z])",  # Amazon.com
    r"(?<=[\p{L}\p{M}])-(?=[\p{Ll}&&\p{Latin}])",  # FN-styrken, sexta-feira
    r"(?<=\p{Hebrew})[\"״׳](?=\p{Hebrew})",
    r"(?<=[lL])·(?=[lL])",
    r"_++|&amp;|&(?![#\w]{1,31};)",
)
_INITIAL = rf"\p{{Lu}}{_MARK}*+"
_TOKENS = (
    ADDRESS,
    # l'Espagne, d'Italia, dell'Aquila, but not O'Brien or D'Angelo.
    rf"(?:\p{{Ll}}{{1,6}}|L|[DNS][ae]ll|[AS]u?ll|Qu){_APOSTROPHE}(?=\p{{Lu}})",
    rf"(?<={_LETTER}){_APOSTROPHE}[sS]{_ENDS}",
    # EE.UU., Ph.D., a.m., U.S and a lone initial.
    r"(?:\p{Cased}{1,2}\.){2,8}+(?!\p{Ll})",
    rf"(?<!/)(?:{_INITIAL}\.){{1,8}}+(?:{_INITIAL}{_ENDS})?",
    rf"[kcm]?m[²³]|@?{_LETTERS}(?:(?:{'|'.join(_JOINERS)}){_LETTERS})*+",
    REFERENCE,
    SUPERSCRIPTS,
    r"\.{3,}+|--++|፡፡++|::++|''++|``++",
    r"[\p{Cf}\ufffd]++",
    # A flag comes first, because \X counts back to the start of a run of them.
    r"\p{Regional_Indicator}{1,2}|\s++|\X",
)

find_tokens = regex.compile("|".join(_TOKENS), regex.V1).finditer
has_running = regex.compile(_RUNNING, regex.V1).search
