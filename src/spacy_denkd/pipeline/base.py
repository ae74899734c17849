import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.torch
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import load_model, logger
from thinc.api import Model, Optimizer, set_dropout_rate, torch2xp, xp2torch
from thinc.types import Floats2d, Floats3d
from torch import Tensor

from ..errors import DenkdError
from ..models.optimizer import AdamW
from ..models.piece_vectors import piece_tables
from ..models.shim import lazy_shims, weights_in
from ..models.taggers import (
    Tagger,
    has_listener,
    heads_of,
    named_outputs,
    predict_outputs,
    resize,
    run_encoder,
    snapshot,
    take_over,
)
from ..nn.losses import tagging_loss
from ..support.batching import by_size
from ..text.tags import Floats, tag_names
from .masked_words import MaskedWords
from .objectives import Batch, Objective, give_weights, reads_layers, weights_of
from .tagging import TagPipe, find_component
from .targets import labels_in

# Word vectors are held for this many words at a time, however many docs a batch has.
_WORDS_AT_ONCE = 20_000
_LOSS_WEIGHTS = "losses.safetensors"


class TaggerPipe(TagPipe):
    """What the teacher and the student share: a torch model that trains."""

    description = "denkd_teacher or denkd_ner component that is not exported"
    _original: Tagger | None = None

    def __init__(self, *args: Any, objectives: Mapping[str, Objective], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.objectives = objectives

    @property
    def stored_tags(self) -> int | None:
        return heads.tags if (heads := heads_of(self.model)).is_loaded else None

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
        return tag_scores(self.model, docs, settled=self.cfg["clean_edges"])

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | Path | None = None,
        lower_layers_from: str | Path | None = None,
    ) -> None:
        """Take the labels from the data, and the weights from `start_from` if it is given."""
        # Each call may read a corpus and run its label steps again.
        examples = list(get_examples()) if callable(get_examples) else []
        validate_get_examples(lambda: examples, f"{type(self).__name__}.initialize")
        origin = find_component(load_model(start_from), TaggerPipe) if start_from else None
        if origin:
            self.cfg["labels"] = [
                *origin.labels,
                *(x for x in self.labels if x not in origin.labels),
            ]
        for label in labels_in(examples) if labels is None else labels:
            self.add_label(label)
        if not self.labels:
            raise DenkdError(
                f'The training data of "{self.name}" has no entities. Annotate some, or '
                f"name the labels in [initialize.components.{self.name}]."
            )
        has_weights = origin is not None and self._take_over(origin, str(start_from))
        resize(self.model, len(tag_names(self.labels)))
        if origin and has_weights:
            give_weights(self.objectives, weights_of(origin.objectives))
        else:
            for table in piece_tables(self.model):
                table.load(token.text for eg in examples for token in eg.predicted)
            docs = islice((eg.predicted for eg in examples if len(eg.predicted)), 4)
            self.model.initialize(X=[doc[:50].as_doc() for doc in docs])
        if lower_layers_from:
            find_component(load_model(lower_layers_from), MaskedWords).put_under(self.model)
        for weight, loss in self.objectives.values():
            if weight and hasattr(loss, "initialize"):
                loss.initialize(self, lambda: examples)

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
        docs, layers = [eg.predicted for eg in examples], reads_layers(self.objectives)
        arrays, backprop_encoder = run_encoder(self.model, docs, True, layers=layers)
        scores, backprop_heads = self._begin_heads(self.model.get_ref("heads"), arrays[0])
        loss, (d_scores, d_words, *d_layers) = self._gradients(examples, scores, *arrays)
        # spaCy's components sum their gradients over the words. Beside them in a
        # shared encoder, the gradient of our mean would count for nothing.
        scale = len(scores) if has_listener(self.model) else 1
        backprop_encoder(backprop_heads(scale * d_scores) + scale * d_words, *d_layers)
        if sgd not in (None, False):
            self.finish_update(sgd)
        losses[self.name] += loss
        return losses

    @property
    def _rehearsal_model(self) -> Tagger | None:
        return self._original

    @_rehearsal_model.setter
    def _rehearsal_model(self, copy: Tagger) -> None:
        """`nlp.resume_training` gives a whole copy. Ours shares the weights that never train."""
        can_train = all(shim.is_loaded for shim in lazy_shims(self.model))
        self._original = (
            snapshot(self.model) if can_train and not has_listener(self.model) else None
        )

    def rehearse(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Any = None,
        losses: dict[str, float] | None = None,
        **config: Any,
    ) -> dict[str, float]:
        """Learn to tag this text as at `nlp.resume_training`, so as not to forget."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        docs = [example.predicted for example in examples if len(example.predicted)]
        if self._original is None or not docs:
            return losses
        known = heads_of(self._original).tags  # of later labels, it knows nothing
        set_dropout_rate(self.model, drop)
        scores, backprop = self.model.begin_update(docs)
        logits = xp2torch(scores, requires_grad=True)
        targets = logits.new_tensor(np.exp(tag_scores(self._original, docs, settled=False)))
        loss = tagging_loss(logits[..., :known], targets)
        loss.backward()
        backprop(cast(Floats3d, torch2xp(cast(Tensor, logits.grad), ops=self.model.ops)))
        if isinstance(sgd, Optimizer):
            self.finish_update(sgd)
        elif sgd:
            # `nlp.rehearse` collects the gradients, and applies them after Thinc has cleared them.
            self.model.finish_update(cast(Optimizer, lambda key, x, dx: sgd(key, x, dx.copy())))
        losses[self.name] += loss.item()
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Floats3d) -> tuple[float, Floats3d]:
        loss, (d_scores,) = self._gradients(list(examples), scores)
        return loss, d_scores

    def finish_update(self, sgd: Optimizer) -> None:
        if isinstance(sgd, AdamW):
            sgd.step(self.model)
        self.model.finish_update(sgd)
        for _, loss in self.objectives.values():
            if hasattr(loss, "finish_update"):
                loss.finish_update(sgd)

    def to_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> None:
        with weights_in(Path(path), self.model):
            super().to_disk(path, exclude=exclude)
        if weights := weights_of(self.objectives):
            Path(path, _LOSS_WEIGHTS).write_bytes(safetensors.torch.save(weights))

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> TagPipe:
        with self._reading(f"The model in {path}"), weights_in(Path(path), self.model):
            if (weights := Path(path, _LOSS_WEIGHTS)).exists():
                give_weights(self.objectives, safetensors.torch.load(weights.read_bytes()))
            return super().from_disk(path, exclude=exclude)

    def _begin_heads(self, heads: Model, words: Floats2d) -> tuple[Floats3d, Callable]:
        return heads.begin_update(words)

    def _gradients(self, examples: list[Example], *arrays: Any) -> tuple[float, list[Any]]:
        """The sum of the objectives, and its gradient for each of the model's arrays."""
        tensors = [xp2torch(array, requires_grad=True) for array in arrays]
        batch = Batch(examples, self)
        outputs = named_outputs(self.model, [eg.predicted for eg in examples], *tensors)
        # The zeros give a gradient to an array that no objective reads.
        total = torch.stack([tensor.sum() * 0 for tensor in tensors]).sum()
        for weight, loss in self.objectives.values():
            if weight and (value := loss(batch, outputs)) is not None:
                total = total + weight * value
        total.backward()
        gradients = (cast(Tensor, tensor.grad).contiguous() for tensor in tensors)
        return total.item(), [torch2xp(x, ops=self.model.ops) for x in gradients]

    def _take_over(self, origin: "TaggerPipe", source: str) -> bool:
        try:
            is_taken = take_over(self.model, origin.model)
        except DenkdError:
            raise
        except (ValueError, RuntimeError) as error:
            raise DenkdError(
                f'"{self.name}" cannot start from {source}: their tok2vec or hidden_width '
                "differ. Make them agree, or set start_from = null."
            ) from error
        if not is_taken:
            logger.warning(
                f'{source} has another encoder, so "{self.name}" takes only its labels, and '
                "starts from the pretrained encoder that its own config names."
            )
        return is_taken


def tag_scores(model: Tagger, docs: Sequence[Doc], *, settled: bool = True) -> Floats:
    """The log of the heads' mean probabilities, (tokens of all docs, tags)."""
    heads = heads_of(model)
    parts = [np.empty((0, heads.tags), dtype=np.float32)]
    for batch in by_size((doc for doc in docs if len(doc)), len, _WORDS_AT_ONCE):
        if settled:
            logits = predict_outputs(model, batch, layers=False)["logits"]
        else:
            logits = xp2torch(model.predict(batch))
        total = logits.log_softmax(dim=-1).logsumexp(dim=1)
        parts.append((total - math.log(heads.count)).cpu().numpy())
    return np.concatenate(parts)
