"""One set of soft labels from several voters, who need not know the same labels."""

from collections.abc import Collection, Sequence

import numpy as np

from ..pipeline.targets import SoftLabels
from ..text.tags import Floats


def pooled(
    votes: Sequence[SoftLabels],
    shares: Floats,
    labels: Sequence[str],
    predictions: int,
    added: Collection[str] = (),
) -> SoftLabels:
    """Each label's probability is the voters' mean, by their `shares`: (voters, labels).

    What is left is O's. The `added` labels take theirs from O and the others alike, which
    keeps the odds between those. A voter's variance is a sum over so many `predictions`, and so
    is that which comes from the voters' disagreement.
    """
    by_tag = (shares / shares.sum(axis=0)).repeat(2, axis=1)[:, None]
    each = np.stack([vote.over(labels)[:, 1:] for vote in votes])
    names = (each * by_tag).sum(axis=0)
    is_added = np.repeat([label in added for label in labels], 2)
    left = np.maximum(0, 1 - names[:, is_added].sum(axis=1, keepdims=True))
    fitted = names * np.where(is_added, 1, left)
    total = fitted.sum(axis=1, keepdims=True)
    probabilities = np.hstack([np.maximum(0, 1 - total), fitted / np.maximum(1, total)])
    gaps, overall = (each - names) * (by_tag > 0), by_tag.mean(axis=(1, 2))
    own = np.stack([vote.variance for vote in votes]) + predictions * gaps.sum(axis=2) ** 2
    variance = overall @ own + predictions * (by_tag * gaps**2).sum(axis=(0, 2))
    arrays = {}
    for name, array in votes[0].arrays.items():  # such as the baselines read
        alike = [x.arrays[name] for x in votes if np.shape(x.arrays.get(name, 0)) == array.shape]
        arrays[name] = np.mean(alike, axis=0)
    return SoftLabels(labels, probabilities.astype(np.float32), variance.astype(np.float32), arrays)
