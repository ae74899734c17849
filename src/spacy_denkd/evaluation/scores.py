"""Entity-level scores, from counts whose last axis has the right, found and gold entities."""

from typing import Any

import numpy as np

from ..text.tags import Floats

RESAMPLES = 1000


def f1(counts: Any) -> Floats:
    right, found, gold = np.moveaxis(np.asarray(counts), -1, 0)
    return 2 * right / np.maximum(1, found + gold)


def prf(counts: Any, prefix: str = "") -> dict[str, float]:
    """With spaCy's keys."""
    right, found, gold = counts
    scores = {"p": right / max(1, found), "r": right / max(1, gold), "f": f1(counts)}
    return {prefix + name: float(score) for name, score in scores.items()}


def resampled_f1(counts: Any, seed: str = "") -> Floats:
    """F1 in percent on the texts as they are, and then on each resample of them.

    counts: (..., texts, 3). Returns (1 + RESAMPLES, ...). All systems get the same resamples.
    """
    counts = np.asarray(counts, dtype=float)
    size, rng = counts.shape[-2], np.random.default_rng(list(seed.encode()))
    scores = [f1(counts.sum(axis=-2))]
    for _ in range(RESAMPLES):
        scores.append(f1(np.bincount(rng.integers(size, size=size), minlength=size) @ counts))
    return 100 * np.array(scores)


def interval(gap: Floats) -> dict[str, float]:
    """Of a difference between two results of `resampled_f1`: its value and its 95% bounds."""
    low, high = np.quantile(gap[1:], [0.025, 0.975]).tolist()
    return {"difference": float(gap[0]), "low": low, "high": high}
