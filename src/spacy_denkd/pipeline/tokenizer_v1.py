"""Version 1 of the tokenizer, which stored pipelines name."""

import re
from collections.abc import Callable

from spacy.lang.char_classes import ALPHA, ALPHA_LOWER, ALPHA_UPPER, LATIN_LOWER
from spacy.lang.punctuation import TOKENIZER_INFIXES, TOKENIZER_PREFIXES, TOKENIZER_SUFFIXES
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex, registry

from ..text.characters import MARKS, UNSPACED

_INVISIBLE = "[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufffd]+"
_EMOJI = "[\u2600-\u27bf\U0001f000-\U0001faff][\u2600-\u27bf\U0001f000-\U0001faff\u200d\ufe0f]*"
# l'Espagne, d'Italia, dell'Aquila, but not O'Brien or D'Angelo.
_ELISION = rf"(?:[{ALPHA_LOWER}]{{1,6}}|L|[DNS][ae]ll|[AS]u?ll|Qu)['’](?=[{ALPHA_UPPER}])"
# EE.UU., U.S.A., J.R.R., and a lone initial.
_ABBREVIATION = rf"(?:[{ALPHA_UPPER}]{{1,2}}\.){{2,8}}|[{ALPHA_UPPER}]\."
# spaCy takes quadratic time to strip a long run of punctuation.
_ENORMOUS = rf"[^{UNSPACED}]{{300,}}"


@registry.tokenizers("spacy-denkd.Tokenizer.v1")
def create_tokenizer_v1() -> Callable[[Language], Tokenizer]:
    return make_tokenizer


def make_tokenizer(nlp: Language) -> Tokenizer:
    """spaCy's shared punctuation rules, without any one language's exceptions."""
    character = f"[{UNSPACED}][{MARKS}]*"
    infixes = [
        character,
        _INVISIBLE,
        _EMOJI,
        rf"(?<=[{ALPHA}])[()\[\]«»“”;|/—](?=[{ALPHA}])",
        # Text in these scripts has no spaces around Latin punctuation either.
        rf"(?<=[{UNSPACED}])[^\w{MARKS}]|[^\w{MARKS}](?=[{UNSPACED}])",
        # A hyphen before a small letter stays inside its word: FN-styrken, sexta-feira.
        *(rf"(?!-[{LATIN_LOWER}])(?:{infix})" for infix in TOKENIZER_INFIXES),
    ]
    return Tokenizer(
        nlp.vocab,
        rules={},
        prefix_search=compile_prefix_regex(
            [_INVISIBLE, _EMOJI, _ELISION, *TOKENIZER_PREFIXES]
        ).search,
        suffix_search=compile_suffix_regex(
            [_INVISIBLE, _EMOJI, rf"(?<=[{MARKS}])\.", *TOKENIZER_SUFFIXES]
        ).search,
        infix_finditer=compile_infix_regex(infixes).finditer,
        token_match=re.compile(rf"(?:{_ABBREVIATION}|{_ENORMOUS})$").match,
        url_match=re.compile(r"(?:https?://|www\.)[!-~]+$").match,
    )
