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
from ..text.tags import Bools
from .targets import is_raw, word_mask

if TYPE_CHECKING:
    from .base import TaggerPipe


@dataclass
class Batch:
    """The examples of one update. A mask has a value for each token of all of them."""

    examples: list[Example]
    component: "TaggerPipe"

    @cached_property
    def words(self) -> Bools:
        return word_mask(example.predicted for example in self.examples)

    @cached_property
    def raw_words(self) -> Bools:
        return self.tokens_of(is_raw) & self.words

    @property
    def raw_docs(self) -> list[Doc]:
        return [example.predicted for example in self.examples if is_raw(example)]

    def tokens_of(self, is_chosen: Callable[[Example], bool]) -> Bools:
        lengths = [len(example.predicted) for example in self.examples]
        return np.repeat([is_chosen(example) for example in self.examples], lengths)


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
