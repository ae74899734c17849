from pathlib import Path
from typing import Any

from spacy.lang.xx import MultiLanguage
from spacy.vocab import Vocab
from thinc.api import Config

from .privacy import forget

ANY_LANGUAGE = "xx_any"


class AnyLanguage(MultiLanguage):
    """spaCy's "xx", except that a config of any language can source it.

    Such a config lends the pipeline its vocab, and spaCy refuses a vocab of another language.
    """

    lang = ANY_LANGUAGE

    def __init__(self, vocab: Vocab | bool = True, **settings: Any) -> None:
        self.lang = vocab.lang if isinstance(vocab, Vocab) else MultiLanguage.lang
        super().__init__(vocab, **settings)

    def to_disk(self, path: str | Path, **settings: Any) -> None:
        """So `spacy train` on our configs stores no word of its corpora either."""
        super().to_disk(path, **settings)
        forget(self, Path(path))

    def _named_config(self) -> Config:
        config = super().config
        config["nlp"]["lang"] = ANY_LANGUAGE
        return config

    config = MultiLanguage.config.getter(_named_config)  # type: ignore[attr-defined]
