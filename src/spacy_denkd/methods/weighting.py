"""Which of a word's stored arrays a student learns, and which discounts it."""

from dataclasses import dataclass

import numpy as np
from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..errors import check_choice

_TARGETS = {"mean": "probabilities", "one-pass": "one_pass", "one-head": "one_head"}
_UNCERTAINTIES = {"variance": "variance", "discrepancy": "discrepancy", "none": None}


@registry.misc("spacy-denkd.select_targets.v1")
def create_select_targets_v1(targets: str = "mean") -> LabelStep:
    check_choice("targets", targets, tuple(_TARGETS))
    return Take("probabilities", _TARGETS[targets])


@registry.misc("spacy-denkd.weigh.v1")
def create_weigh_v1(uncertainty: str = "variance") -> LabelStep:
    check_choice("uncertainty", uncertainty, tuple(_UNCERTAINTIES))
    return Take("variance", _UNCERTAINTIES[uncertainty])


@dataclass(frozen=True)
class Take:
    """Put a stored array, or zeros, in the place of one of the soft labels' own."""

    replaces: str
    reads: str | None

    def __call__(self, corpus: list[Labelled]) -> list[Labelled]:
        taken = []
        for doc, soft in corpus:
            array = soft.arrays[self.reads] if self.reads else np.zeros_like(soft.variance)
            taken.append((doc, soft._replace(**{self.replaces: array})))  # type: ignore[arg-type]
        return taken
