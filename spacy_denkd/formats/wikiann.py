"""WikiANN (Pan et al. 2017, with the splits of Rahimi et al. 2019), through `datasets`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..errors import DenkdError
from .tagged import tagged_doc

_HUB_SECONDS = 5
_REMEDY = (
    "Give a folder that holds WikiANN with `spacy project run all . --vars.wikiann FOLDER`, "
    "or try the sample that needs no data set: `spacy project run demo`."
)


def load_wikiann(name: str, lang: str) -> Any:
    """One language's splits, from a data set on the hub or from a folder laid out like it."""
    if not Path(name).is_dir():
        _check_hub(name)
    import datasets

    try:
        known = datasets.get_dataset_config_names(name)
        if lang not in known:
            raise DenkdError(
                f'{name} has no language "{lang}". It has: {", ".join(sorted(known))}.'
            )
        return datasets.load_dataset(name, lang)
    except (OSError, datasets.exceptions.DatasetsError) as error:
        raise DenkdError(f"Cannot read WikiANN from {name}: {error} {_REMEDY}") from error


def split_docs(split: Any, vocab: Vocab, *, with_tags: bool) -> Iterator[Doc]:
    """A doc for each sentence. Without tags, their column is never read."""
    names = split.features["ner_tags"].feature.names
    for row in split.select_columns(["tokens", "ner_tags"] if with_tags else ["tokens"]):
        kept = [i for i, word in enumerate(row["tokens"]) if word]
        if kept:
            tags = [names[row["ner_tags"][i]] for i in kept] if with_tags else None
            yield tagged_doc(vocab, [row["tokens"][i] for i in kept], tags)


def _check_hub(name: str) -> None:
    """Ask once, briefly: `datasets` retries for minutes before it gives up."""
    import huggingface_hub

    if huggingface_hub.is_offline_mode():
        return  # `datasets` answers from its cache, or fails at once
    try:
        huggingface_hub.dataset_info(name, timeout=_HUB_SECONDS)
    except Exception as error:  # the hub's HTTP client and its errors vary with its version
        raise DenkdError(
            f'"{name}" is not a folder, and the Hugging Face hub cannot be reached or does '
            f"not offer it ({type(error).__name__}). {_REMEDY}"
        ) from error
