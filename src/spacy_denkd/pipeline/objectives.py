"""What a component minimises: a weighted sum of losses. docs/architecture.md shows a new one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from torch import Tensor

from ..errors import DenkdError, check_range
from ..text.tags import Bools, Floats, Ints
from .targets import SoftLabels, allowed_tags, get_soft_labels, is_raw, sole_tags, stored, word_mask

if TYPE_CHECKING:
    from .base import TaggerPipe

# Booleans in a numpy array. They index a tensor too, which torch's annotations leave out.
Mask = Any


@dataclass
class Batch:
    """The examples of one update. A mask has a value for each token of all of them."""

    examples: list[Example]
    component: "TaggerPipe"

    @cached_property
    def words(self) -> Mask:
        return word_mask(example.predicted for example in self.examples)

    @cached_property
    def raw_words(self) -> Mask:
        return self.tokens_of(is_raw) & self.words

    @cached_property
    def soft_words(self) -> Mask:
        return self._has_soft & self.words

    @cached_property
    def allowed(self) -> Bools:
        """(tokens, tags): those that the annotation leaves open."""
        return allowed_tags(self.examples, self.component.labels)

    @cached_property
    def gold(self) -> Ints:
        """Each token's tag, or MISSING."""
        return sole_tags(self.allowed)

    @cached_property
    def owners(self) -> Ints:
        """The number of each token's example."""
        return np.repeat(np.arange(len(self.examples)), [len(x.predicted) for x in self.examples])

    @cached_property
    def soft_labels(self) -> tuple[Floats, Floats]:
        """The probabilities and the variance of the `soft_words`."""
        labels = self.component.labels
        return self._joined(lambda x: x.over(labels)), self._joined(lambda x: x.variance)

    def stored(self, name: str) -> Floats:
        """An array that the teacher stored, for the `soft_words`."""
        return self._joined(lambda soft: stored(soft, name))

    @property
    def raw_docs(self) -> list[Doc]:
        return [example.predicted for example in self.examples if is_raw(example)]

    def tokens_of(self, is_chosen: Callable[[Example], bool]) -> Mask:
        return np.array([is_chosen(example) for example in self.examples], dtype=bool)[self.owners]

    @cached_property
    def _has_soft(self) -> Mask:
        return self.tokens_of(lambda example: get_soft_labels(example.reference) is not None)

    def _joined(self, take: Callable[[SoftLabels], Floats]) -> Floats:
        arrays = [take(soft) for x in self.examples if (soft := get_soft_labels(x.reference))]
        return np.concatenate(arrays)[self.words[self._has_soft]]


Outputs = Mapping[str, Tensor]
# None, where the batch holds nothing for it.
Loss = Callable[[Batch, Outputs], Tensor | None]


class Objective(NamedTuple):
    weight: float
    loss: Loss

    @classmethod
    def registered(cls, name: str, weight: float = 1.0) -> "Objective":
        return cls(weight, registry.misc.get(name)())


def read_objectives(block: Mapping[str, Mapping[str, Any]]) -> dict[str, Objective]:
    for name, entry in block.items():
        if entry.keys() != {"weight", "loss"} or not callable(entry["loss"]):
            raise DenkdError(f'The objective "{name}" needs a weight, and a registered loss.')
        check_range(f"objectives.{name}.weight", entry["weight"], 0)
    return {name: Objective(**entry) for name, entry in block.items()}


def reads_layers(objectives: Mapping[str, Objective]) -> bool:
    return any(x.weight and getattr(x.loss, "reads_layers", False) for x in objectives.values())


def weights_of(objectives: Mapping[str, Objective]) -> dict[str, Tensor]:
    """Those of the losses that label, which the next stage needs."""
    return {
        f"{name}/{key}": weight.detach().cpu()
        for name, (_, loss) in objectives.items()
        if hasattr(loss, "arrays")
        for key, weight in getattr(loss, "weights", {}).items()
    }


def give_weights(objectives: Mapping[str, Objective], weights: Mapping[str, Tensor]) -> None:
    for path, weight in weights.items():
        name, _, key = path.rpartition("/")
        if name in objectives:
            getattr(objectives[name].loss, "weights", {})[key] = weight
