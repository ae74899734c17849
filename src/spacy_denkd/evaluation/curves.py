"""The points of the report's two plots."""

from typing import NamedTuple

import numpy as np

from ..text.tags import Bools, Floats

_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95)
_POINTS = 200


class Bin(NamedTuple):
    confidence: float
    precision: float
    entities: int


class Cut(NamedTuple):
    min_confidence: float
    kept: float
    precision: float


def reliability(confidence: Floats, right: Bools, bins: int = 10) -> list[Bin]:
    """The bins of equal width that hold any entity."""
    which = np.minimum(confidence * bins, bins - 1).astype(int)
    members = (which == i for i in np.unique(which))
    return [Bin(float(confidence[x].mean()), float(right[x].mean()), int(x.sum())) for x in members]


def coverage(confidence: Floats, right: Bools) -> list[Cut]:
    """Precision against the share of entities kept, from the strictest threshold down."""
    quantiles = np.quantile(confidence, np.linspace(0, 0.98, _POINTS), method="lower")
    return cuts(confidence, right, tuple(np.unique(quantiles)[::-1].tolist()))


def cuts(
    confidence: Floats, right: Bools, thresholds: tuple[float, ...] = _THRESHOLDS
) -> list[Cut]:
    masks = ((threshold, confidence >= threshold) for threshold in thresholds)
    return [Cut(t, float(x.mean()), float(right[x].mean())) for t, x in masks if x.any()]
