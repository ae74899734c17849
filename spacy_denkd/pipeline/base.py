import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import load_model
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate, torch2xp, xp2torch
from thinc.types import Floats3d
from torch import Tensor

from ..batching import by_size
from ..errors import DenkdError, check_choice, check_format
from ..models.optimizer import AdamW
from ..models.taggers import Tagger, has_listener, heads_of, resize
from ..nn.losses import tagging_loss
from ..tags import Floats, tag_names
from .decoding import DECODINGS, Lattice, Prediction, set_entities
from .targets import MISSING, gold_tags, labels_in

FORMAT_VERSION = 1
ASSIGNS = ["doc.ents", "token.ent_iob", "token.ent_type"]
SCORE_WEIGHTS = {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None}

# Word vectors are held for this many words at a time, however many docs a batch has.
_WORDS_AT_ONCE = 20_000

Pipe = TypeVar("Pipe", bound="TaggerPipe")


class TaggerPipe(TrainablePipe):
    """What the teacher and the student share. A subclass adds to the loss."""

    description = "denkd_teacher or denkd_ner component"

    def __init__(
        self,
        vocab: Vocab,
        model: Tagger,
        name: str,
        *,
        decoding: str,
        overwrite: bool = False,
        scorer: Callable | None = get_ner_prf,
    ) -> None:
        check_choice("decoding", decoding, DECODINGS)
        self.vocab = vocab
        self.model = model
        self.name = name
        self.decoding = decoding
        self.overwrite = overwrite
        self.scorer = scorer
        # Only what training decides is stored here: settings come from the config.
        self.cfg: dict[str, Any] = {"format": FORMAT_VERSION, "labels": []}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    def add_label(self, label: str) -> int:
        if not isinstance(label, str) or not label:
            raise DenkdError(f"A label is a string that is not empty, but got {label!r}.")
        if label in self.labels:
            return 0
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        resize(self.model, len(tag_names(self.labels)))
        return 1

    def tag_scores(self, docs: Sequence[Doc]) -> Floats:
        return tag_scores(self.model, docs)

    def lattice(self, docs: Sequence[Doc]) -> Lattice:
        return Lattice(docs, self.tag_scores(docs), self.labels, overwrite=self.overwrite)

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        docs = list(docs)
        return self.lattice(docs).decode(self.decoding) if docs else []

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, prediction in zip(docs, predictions, strict=True):
            set_entities(doc, prediction.entities, overwrite=self.overwrite)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | Path | None = None,
    ) -> None:
        """Take the labels from the data, and the weights from `start_from` if it is given."""
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        origin = find_component(load_model(start_from), TaggerPipe) if start_from else None
        if origin:
            self.cfg["labels"] = [
                *origin.labels,
                *(x for x in self.labels if x not in origin.labels),
            ]
        for label in labels_in(get_examples()) if labels is None else labels:
            self.add_label(label)
        if not self.labels:
            raise DenkdError(
                f'The training data of "{self.name}" has no entities. Annotate some, or '
                f"name the labels in [initialize.components.{self.name}]."
            )
        if origin:
            self._copy_weights(origin, str(start_from))
        resize(self.model, len(tag_names(self.labels)))
        if not origin:
            docs = islice((eg.predicted for eg in get_examples() if len(eg.predicted)), 4)
            self.model.initialize(X=[doc[:50].as_doc() for doc in docs])

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        if not any(len(example.predicted) for example in examples):
            return losses
        # A sourced component is never initialised, so this is where it meets new labels.
        for label in labels_in(examples):
            self.add_label(label)
        set_dropout_rate(self.model, drop)
        logits, backprop = self._begin_update(examples)
        loss, d_logits = self.get_loss(examples, logits)
        if has_listener(self.model):
            # spaCy's components sum their gradients over the words. Beside them in a
            # shared encoder, the gradient of our mean would count for nothing.
            d_logits *= len(d_logits)
        backprop(d_logits)
        if sgd not in (None, False):
            self.finish_update(sgd)
        losses[self.name] += loss
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Floats3d) -> tuple[float, Floats3d]:
        logits = xp2torch(scores, requires_grad=True)
        # The zero keeps a batch without any annotation differentiable.
        loss = sum(self._losses(list(examples), logits), logits.sum() * 0)
        (gradient,) = torch.autograd.grad(loss, logits)
        return loss.item(), torch2xp(gradient.contiguous(), ops=self.model.ops)  # type: ignore[return-value]

    def finish_update(self, sgd: Optimizer) -> None:
        if isinstance(sgd, AdamW):
            sgd.step(self.model)
        self.model.finish_update(sgd)

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> "TaggerPipe":
        with self._reading(f"The model in {path}"):
            return super().from_disk(path, exclude=exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "TaggerPipe":
        with self._reading(f'The stored model of "{self.name}"'):
            return super().from_bytes(bytes_data, exclude=exclude)

    def _begin_update(self, examples: list[Example]) -> tuple[Floats3d, Callable]:
        return self.model.begin_update([example.predicted for example in examples])

    def _losses(self, examples: list[Example], logits: Tensor) -> Iterator[Tensor]:
        """The terms of the loss. logits: (tokens of all examples, heads, tags)."""
        tags = torch.as_tensor(gold_tags(examples, self.labels), device=logits.device)
        if (known := tags != MISSING).any():
            targets = torch.nn.functional.one_hot(tags[known], logits.shape[-1])
            yield tagging_loss(logits[known], targets)

    def _copy_weights(self, origin: "TaggerPipe", source: str) -> None:
        ours, theirs = heads_of(self.model), heads_of(origin.model)
        try:
            self.model.get_ref("tok2vec").from_dict(origin.model.get_ref("tok2vec").to_dict())
            ours.build(theirs.module.heads[0].hidden.in_features, theirs.tags)
            for head, other in zip(ours.module.heads, theirs.module.heads, strict=False):
                head.load_state_dict(other.state_dict())
        except DenkdError:
            raise
        except (ValueError, RuntimeError) as error:
            raise DenkdError(
                f'"{self.name}" cannot start from {source}: their tok2vec or hidden_width '
                "differ. Make them agree, or set start_from = null."
            ) from error

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """Name the cause when stored data cannot be read. `cfg` is read before the weights."""
        remedy = "Copy or install the pipeline again, and load it with the config it came with."
        try:
            yield
        except DenkdError:
            raise
        except Exception as error:  # msgpack, safetensors and torch each raise their own
            check_format(what, self.cfg["format"], FORMAT_VERSION)
            raise DenkdError(
                f"{what} is truncated, damaged or of another architecture. {remedy}"
            ) from error
        check_format(what, self.cfg["format"], FORMAT_VERSION)
        heads = heads_of(self.model)
        if heads.is_loaded and heads.tags != len(tag_names(self.labels)):
            raise DenkdError(f"{what} has lost its list of labels. {remedy}")


def tag_scores(model: Tagger, docs: Sequence[Doc]) -> Floats:
    """The log of the heads' mean probabilities, (tokens of all docs, tags)."""
    heads = heads_of(model)
    parts = [np.empty((0, heads.tags), dtype=np.float32)]
    for batch in by_size((doc for doc in docs if len(doc)), len, _WORDS_AT_ONCE):
        total = xp2torch(model.predict(batch)).log_softmax(dim=-1).logsumexp(dim=1)
        parts.append((total - math.log(heads.count)).cpu().numpy())
    return np.concatenate(parts)


def find_component(nlp: Language, kind: type[Pipe]) -> Pipe:
    """The last component of `nlp` that is of this class."""
    for _, component in reversed(nlp.pipeline):
        if isinstance(component, kind):
            return component
    raise DenkdError(
        f"The pipeline {nlp.path or nlp.meta['name']} has no {kind.description}. "
        f"Its components are: {', '.join(nlp.pipe_names) or 'none'}."
    )
