"""A model from elsewhere labels the source, so that it stands in for labelled text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans, is_package

from ..errors import DenkdError
from ..formats.docbin import without_annotation
from ..formats.tagged import parse_tag
from ..nn.pretrained import from_pretrained
from ..support.progress import msg, progress_bar

Found = list[tuple[int, int, str]]  # character offsets and a label
Finder = Callable[[Sequence[str]], Iterable[Found]]

_BATCH_SIZE = 32


def label_with(name: str, docs: Sequence[Doc]) -> list[Doc]:
    """Copies of the docs with the entities that the model finds, widened to whole tokens."""
    labelled = [without_annotation(doc) for doc in docs]
    by_length = sorted(labelled, key=lambda doc: len(doc.text))  # so a batch has little padding
    found = _load(name)([doc.text for doc in by_length])
    msg.divider("Label the source")
    with progress_bar("Labelling", len(docs), "sentences") as bar:
        for doc, entities in zip(by_length, found, strict=True):
            spans = (doc.char_span(*entity, alignment_mode="expand") for entity in entities)
            doc.ents = filter_spans(span for span in spans if span)
            bar.update()
    return labelled


def _load(name: str) -> Finder:
    try:
        if (Path(name) / "config.cfg").is_file() or ("/" not in name and is_package(name)):
            return partial(_by_spacy, spacy.load(name))
        from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

        model, loading = from_pretrained(AutoModelForTokenClassification, name)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, KeyError) as error:
        raise DenkdError(
            f'Cannot load the source model "{name}": {str(error).splitlines()[0]} Name a spaCy '
            "pipeline, or a Hugging Face token classifier that has safetensors weights."
        ) from error
    tags = list(model.config.id2label.values())
    if loading["missing_keys"] or "O" not in tags or not all(map(parse_tag, tags)):
        raise DenkdError(
            f'"{name}" was not trained to find entities: its tags are {", ".join(tags[:9])}. '
            "Name a token classifier with tags such as B-PER, I-PER and O."
        )
    # With a stride, a text that is longer than the model's window is read to its end.
    tokenizer.model_max_length = min(tokenizer.model_max_length, _window(model.config))
    settings = {"tokenizer": tokenizer, "aggregation_strategy": "first", "stride": 16}
    return partial(_by_transformers, pipeline("token-classification", model, **settings))


def _window(config: Any) -> int:
    return getattr(config, "max_position_embeddings", 512) - 2  # RoBERTa's first two are unused


def _by_spacy(nlp: Language, texts: Sequence[str]) -> Iterator[Found]:
    return ([(x.start_char, x.end_char, x.label_) for x in doc.ents] for doc in nlp.pipe(texts))


def _by_transformers(classifier: Any, texts: Sequence[str]) -> Iterator[Found]:
    size = _BATCH_SIZE if classifier.tokenizer.pad_token else 1
    # Given a list, the pipeline would answer only when it has read all of it.
    for text, groups in zip(texts, classifier((x for x in texts), batch_size=size), strict=True):
        found: Found = []
        for group in groups:
            # The pipeline takes off B- and I-, and leaves the other prefixes on.
            place, label = parse_tag(group["entity_group"]) or ("", group["entity_group"])
            start = group["start"] + (text[group["start"] :][:1] == " ")
            if place in ("E", "L") and found and found[-1][2] == label:
                start = found.pop()[0] if not text[found[-1][1] : start].strip() else start
            found.append((start, group["end"], label))
        yield found
