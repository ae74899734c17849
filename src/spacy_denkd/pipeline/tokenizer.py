"""One tokenizer for every language, which parts a name from whatever touches it."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import registry

from ..text.markup import find_markup
from ..text.words import find_tokens

_NAME = "spacy-denkd.Tokenizer.v2"


@registry.tokenizers(_NAME)
def create_tokenizer_v2() -> Callable[[Language], Tokenizer]:
    return make_tokenizer


def make_tokenizer(nlp: Language) -> Tokenizer:
    return UnicodeTokenizer(nlp.vocab, rules={}, infix_finditer=find_tokens)


class UnicodeTokenizer(Tokenizer):
    """spaCy's, with its cache and special cases. A tag or a footnote mark is one token."""

    infix_finditer: Callable | None

    def __call__(self, text: str) -> Doc:
        cut = super().__call__
        if not ("<" in text or "[" in text) or not (markup := list(find_markup(text))):
            return cut(text)
        words, spaces, start = [], [], 0
        for match in [*markup, None]:
            for token in cut(text[start : match.start() if match else None]):
                words.append(token.text)
                spaces.append(bool(token.whitespace_))
            if match:
                words.append(match[0])
                spaces.append(text.startswith(" ", match.end()))
                start = match.end() + spaces[-1]
        return Doc(self.vocab, words=words, spaces=spaces)

    # spaCy would store the pattern and compile it with `re`, which lacks Unicode's classes.
    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return super().to_bytes(exclude=[*exclude, "infix_finditer"])

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "UnicodeTokenizer":
        super().from_bytes(bytes_data, exclude=exclude)
        self.infix_finditer = self.infix_finditer or find_tokens
        return self


def blank_pipeline(lang: str = "xx") -> Language:
    """An empty pipeline that cuts text as the trained ones do, for any language code.

    spaCy has no class for some languages and needs extras for others, so all are "xx".
    """
    nlp = spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": _NAME}}})
    nlp.meta["name"] = pipeline_meta(lang)["name"]
    return nlp


def pipeline_meta(name: str) -> dict[str, Any]:
    return {
        "name": f"denkd_{name.lower().replace('-', '_')}",
        "version": "0.1.0",  # it is in the paths of packages, so it does not follow ours
        # Every later release opens the pipeline, so there is no upper bound.
        "requirements": [f"spacy-denkd>={version('spacy-denkd')}"],
    }
