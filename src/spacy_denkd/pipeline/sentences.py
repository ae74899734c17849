"""The component that sets `doc.sents`. Training and `denkd pick` cut their text with it too."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from spacy.attrs import ENT_IOB, SENT_START, SPACY
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_lang_class

from ..errors import check_format
from ..text.abbreviations import learn_splitter
from ..text.splitting import Splitter
from ..text.tags import IOB_INSIDE
from ..text.tokens import words_of

FACTORY = "denkd_sentences"
FORMAT_VERSION = 1


@Language.factory(FACTORY, assigns=["token.is_sent_start", "doc.sents"])
def make_sentences(nlp: Language, name: str) -> "Sentences":
    return Sentences()


class Sentences:
    """No sentence begins inside an entity, so it belongs after the recogniser."""

    def __init__(self) -> None:
        self.splitter = Splitter()

    def __call__(self, doc: Doc) -> Doc:
        """What an earlier component has decided stays."""
        if len(doc) and not doc.has_annotation("DEP"):
            ours = np.full(len(doc), -1)
            ours[self.starts(doc)] = 1
            theirs = doc.to_array(SENT_START).astype(int)
            values: Any = np.where(theirs, theirs, ours).astype(np.uint64)
            doc.from_array([SENT_START], values)
        return doc

    def starts(self, doc: Doc) -> list[int]:
        spaces, iob = doc.to_array(SPACY).astype(bool).tolist(), doc.to_array(ENT_IOB)
        found = self.splitter.starts(words_of(doc), spaces)
        return [0, *(i for i in found if iob[i] != IOB_INSIDE)]

    def learn(self, texts: Iterable[str], lang: str = "xx") -> None:
        """The abbreviations of raw `texts`, and those that spaCy has for the codes in `lang`."""
        listed: list[str] = []
        for code in lang.split(","):
            with suppress(ImportError):
                listed += get_lang_class(code).Defaults.tokenizer_exceptions or ()
        known = (word[:-1] for word in listed if word[-1] == "." and word[:-1].isalpha())
        self.splitter = learn_splitter(texts, known)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        words = {name: sorted(values) for name, values in vars(self.splitter).items()}
        return srsly.json_dumps({"format": FORMAT_VERSION, **words}).encode()

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "Sentences":
        stored: Any = srsly.json_loads(bytes_data)
        check_format("The sentence splitter", stored.pop("format"), FORMAT_VERSION)
        self.splitter = Splitter(**{name: frozenset(words) for name, words in stored.items()})
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, "cfg").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Sentences":
        return self.from_bytes(Path(path, "cfg").read_bytes())


def sentences_of(nlp: Language) -> Sentences:
    """The pipeline's own, or else one that has learnt nothing."""
    return next((x for _, x in nlp.components if isinstance(x, Sentences)), Sentences())
