"""Paired bootstrap intervals for the differences between methods."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..evaluation.scores import interval, resampled_f1
from ..text.tags import Floats, Ints

MEAN = "mean"


def resampled(counts: Mapping[str, Ints], lang: str) -> dict[str, Floats]:
    """Each method's mean F1 over its seeds: on the test set, and then on each resample.

    counts: by method, (seeds, sentences, 3). All methods and seeds are scored on the same
    resampled sentences, so an interval shows the noise of the test set alone.
    """
    scores = resampled_f1(list(counts.values()), lang).mean(axis=-1)
    return dict(zip(counts, scores.T, strict=True))


def differences(
    scores: Mapping[str, Mapping[str, Floats]], methods: Sequence[str]
) -> list[dict[str, Any]]:
    """Each pair of methods, in each language that has both, and over those languages.

    scores: what `resampled` gives, by language.
    """
    found = []
    for first, second in combinations(methods, 2):
        gaps = {lang: x[first] - x[second] for lang, x in scores.items() if {first, second} <= {*x}}
        if len(gaps) > 1:
            gaps[MEAN] = np.mean(list(gaps.values()), axis=0)
        for lang, gap in gaps.items():
            found.append({"lang": lang, "method": first, "against": second, **interval(gap)})
    return found
