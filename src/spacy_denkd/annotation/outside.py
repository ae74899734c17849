"""A model from elsewhere: any spaCy pipeline, or a Hugging Face token classifier."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans, get_package_version, is_package, minibatch
from thinc.api import get_torch_default_device
from torch.nn.utils.rnn import pad_sequence

from ..errors import DenkdError
from ..formats.docbin import without_annotation
from ..formats.labels import Relabelling
from ..formats.tagged import parse_tag
from ..models.encoder import autocast
from ..nn.pretrained import from_pretrained
from ..pipeline.targets import SoftLabels
from ..support.batching import by_doc
from ..support.fingerprints import files_fingerprint
from ..text import tags
from ..text.tags import BEGINS, INSIDES, Floats
from ..text.tokens import words_of
from .tagging import entity_labels, finders, students

_DOCS_AT_ONCE, _BATCH_SIZE, _STRIDE = 256, 16, 16


class Outside:
    """Its `labels` are those that remain after --map and --ignore, and that are `wanted`."""

    def __init__(
        self, name: str, relabelling: Relabelling | None = None, wanted: Collection[str] = ()
    ) -> None:
        self.name = name
        own, self._predict = _load(name)
        renamed = [(relabelling or Relabelling())(label) for label in own]
        self.offered = sorted(set(filter(None, renamed)))
        self.labels = [label for label in self.offered if not wanted or label in wanted]
        self.settings = [renamed, self.labels]
        is_same = np.array([[new == label for label in self.labels] for new in renamed], np.float32)
        self._renaming = np.kron(is_same, np.eye(2, dtype=np.float32))

    def __call__(self, docs: Iterable[Doc]) -> Iterator[tuple[Doc, SoftLabels]]:
        """The docs with its probabilities. One that has none is certain."""
        for batch in minibatch(docs, _DOCS_AT_ONCE):
            for doc, own in zip(batch, self._predict(batch), strict=True):
                names = own[:, 1:] @ self._renaming
                rows = np.column_stack([np.maximum(0, 1 - names.sum(axis=1)), names])
                yield doc, SoftLabels(self.labels, rows, np.zeros(len(doc), np.float32))


def model_key(name: str) -> list[str | None]:
    return [files_fingerprint(name), get_package_version(name) if name.isidentifier() else None]


def _load(name: str) -> tuple[list[str], Callable[[Sequence[Doc]], Iterable[Floats]]]:
    """Its labels, and what gives the probabilities of their tags for each doc's tokens."""
    try:
        if (Path(name) / "config.cfg").is_file() or ("/" not in name and is_package(name)):
            nlp = spacy.load(name)
            if not (labels := sorted(entity_labels(nlp))):
                raise DenkdError(f'"{name}" has no component that finds entities. Name another.')
            return labels, partial(_by_spacy, nlp, labels)
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        model, loading = from_pretrained(AutoModelForTokenClassification, name)
        tokenizer = AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, add_prefix_space=True
        )
    except DenkdError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise DenkdError(
            f'Cannot load the model "{name}": {str(error).splitlines()[0]} Name an installed spaCy '
            "pipeline, or a Hugging Face token classifier that has safetensors weights."
        ) from error
    written = [tag for _, tag in sorted(model.config.id2label.items())]
    parsed = list(filter(None, map(parse_tag, written)))
    if loading["missing_keys"] or "O" not in written or len(parsed) < len(written):
        raise DenkdError(
            f'"{name}" was not trained to find entities: its tags are {", ".join(written[:9])}. '
            "Name a token classifier with tags such as B-PER, I-PER and O."
        )
    labels = sorted({label for _, label in parsed if label})
    names = tags.tag_names(labels)
    ours = (f"{'B' if x in ('B', 'S', 'U') else 'I'}-{y}" if y else "O" for x, y in parsed)
    as_ours = tags.certain(np.array(list(map(names.index, ours))), labels)
    return labels, partial(
        _by_transformers, model.to(get_torch_default_device()), tokenizer, as_ours
    )


def _by_spacy(nlp: Language, labels: list[str], docs: Sequence[Doc]) -> Iterator[Floats]:
    if nlp.pipe_names[:1] == finders(nlp) == [x.name for x in students(nlp)]:
        student = students(nlp)[0]
        scores = student.tag_scores([without_annotation(doc, nlp.vocab) for doc in docs])
        rows = torch.as_tensor(scores / student.temperature).softmax(dim=1).numpy()
        rows = SoftLabels(student.labels, rows, rows[:, 0]).over(labels)
        yield from by_doc(rows, docs)
        return
    with nlp.memory_zone():
        found = [
            [(x.start_char, x.end_char, x.label_) for x in doc.ents if x.label_ in labels]
            for doc in nlp.pipe(doc.text for doc in docs)
        ]
    for doc, entities in zip(docs, found, strict=True):
        spans = (doc.char_span(*entity, alignment_mode="expand") for entity in entities)
        kept = [(x.start, x.end, labels.index(x.label_)) for x in filter_spans(filter(None, spans))]
        yield tags.certain(tags.path_of(kept, len(doc)), labels)


@torch.no_grad()
def _by_transformers(model: Any, tokenizer: Any, as_ours: Floats, docs: Sequence[Doc]) -> Any:
    """A word has the tags of its first piece, in the window in which that is most central."""
    # RoBERTa's first two positions are unused.
    longest = getattr(model.config, "max_position_embeddings", 512) - 2
    encoded = tokenizer(
        list(map(words_of, docs)),
        is_split_into_words=True,
        truncation=True,
        max_length=min(tokenizer.model_max_length, longest),
        stride=_STRIDE,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    rows = [np.tile(np.eye(1, as_ours.shape[1], dtype=np.float32), (len(doc), 1)) for doc in docs]
    margins = [np.full(len(doc), -1) for doc in docs]
    order = sorted(range(len(encoded["input_ids"])), key=lambda i: len(encoded["input_ids"][i]))
    for batch in minibatch(order, _BATCH_SIZE):
        windows = [torch.tensor(encoded["input_ids"][i], device=model.device) for i in batch]
        ids = pad_sequence(windows, True, tokenizer.pad_token_id or 0)
        mask = pad_sequence(list(map(torch.ones_like, windows)), True)
        with autocast(model.device, True):
            logits = model(input_ids=ids, attention_mask=mask).logits
        for i, pieces in zip(
            batch, logits.float().softmax(-1).cpu().numpy() @ as_ours, strict=True
        ):
            doc, words = encoded["overflow_to_sample_mapping"][i], encoded.word_ids(i)
            for place, word in enumerate(words):
                is_first = word is not None and words[place - 1] != word
                margin = min(place, len(words) - place) * (
                    encoded["offset_mapping"][i][place][0] < 1
                )
                if is_first and margin > margins[doc][word]:
                    margins[doc][word], rows[doc][word] = margin, pieces[place]
    for own in rows:
        # In IOB1, and without prefixes, an I begins an entity unless it goes on with one.
        is_open = np.roll(own[:, BEGINS] + own[:, INSIDES], 1, axis=0)
        is_open[:1] = 0
        opens = np.maximum(0, own[:, INSIDES] - is_open)
        own[:, BEGINS] += opens
        own[:, INSIDES] -= opens
    return rows
