"""F1, and paired bootstrap intervals for differences in it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..tags import Floats, Ints

RESAMPLES = 1000
MEAN = "mean"


def f1(totals: Ints | Floats) -> Floats:
    """In percent. The last axis of `totals` counts the right, found and gold entities."""
    return 200 * totals[..., 0] / np.maximum(1, totals[..., 1] + totals[..., 2])


def differences(
    counts: Mapping[str, Mapping[str, Ints]], methods: Sequence[str]
) -> list[dict[str, Any]]:
    """Each pair of methods, in each language that has both, and over those languages.

    counts: by language and method, (seeds, sentences, 3). All methods and seeds are scored
    on the same resampled sentences, so an interval shows the noise of the test set alone.
    """
    scores = {lang: _resampled(by_method, lang) for lang, by_method in counts.items() if by_method}
    found = []
    for first, second in combinations(methods, 2):
        gaps = {lang: x[first] - x[second] for lang, x in scores.items() if {first, second} <= {*x}}
        if len(gaps) > 1:
            gaps[MEAN] = np.mean(list(gaps.values()), axis=0)
        for lang, gap in gaps.items():
            low, high = np.quantile(gap[1:], [0.025, 0.975]).tolist()
            difference = {"difference": float(gap[0]), "low": low, "high": high}
            found.append({"lang": lang, "method": first, "against": second, **difference})
    return found


def _resampled(counts: Mapping[str, Ints], lang: str) -> dict[str, Floats]:
    """Each method's mean F1 over its seeds: on the test set, and then on each resample."""
    stacked = np.stack(list(counts.values())).astype(float)
    size, rng = stacked.shape[2], np.random.default_rng(list(lang.encode()))
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    scores = [f1(weights @ stacked).mean(axis=1) for weights in (np.ones(size), *draws)]
    return dict(zip(counts, np.transpose(scores), strict=True))
