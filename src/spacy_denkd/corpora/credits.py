"""What a pipeline was made from, as the `sources` of its meta."""

from collections.abc import Iterable

from ..support.fingerprints import is_path, public_name
from .sources import default_source

_ENCODERS = {
    "google-bert/bert-base-multilingual-cased": ("Apache-2.0", "Google"),
    "FacebookAI/xlm-roberta-base": ("MIT", "Facebook AI"),
    "FacebookAI/xlm-roberta-large": ("MIT", "Facebook AI"),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("Apache-2.0", "UKP Lab"),
}
_UNKNOWN = "Not known"
OWN_TEXT = {"name": "Labelled text of the pipeline's maker", "license": _UNKNOWN}


def sources_of(corpora: Iterable[str], models: Iterable[str]) -> list[dict[str, str]]:
    """The names of a user's own files stay private."""
    found = [*map(_corpus, corpora), *map(_model, models)]
    return [x for i, x in enumerate(found) if x not in found[:i]]


def _corpus(input: str) -> dict[str, str]:
    if not (source := default_source(input)):
        return OWN_TEXT
    return {
        "name": f"Universal NER, {source['repository'].removeprefix('UNER_')}",
        "url": f"https://github.com/UniversalNER/{source['repository']}",
        "license": "CC BY-SA 4.0",
        "author": "Mayhew et al. 2024, and the annotators of Universal NER",
    }


def _model(name: str) -> dict[str, str]:
    if is_path(name) or "/" not in name:
        return {"name": public_name(name), "license": _UNKNOWN}
    licence, author = _ENCODERS.get(name, ("See its own card", name.partition("/")[0]))
    url = f"https://huggingface.co/{name}"
    return {"name": name, "url": url, "license": licence, "author": author}
