"""How far the uncertainty and the confidence mean what they say."""

from dataclasses import replace

import numpy as np

from ..pipeline.decoding import Prediction
from ..text.tags import Bools, Floats, tag_names
from .outcomes import Outcomes, Scored, judge


def uncertainty_scores(outcomes: Outcomes) -> dict[str, float | None]:
    return {
        "auroc": auroc(outcomes.uncertainty, outcomes.wrong),
        "ece": calibration_error(outcomes.confidence, outcomes.right),
    }


def auroc(values: Floats, positive: Bools) -> float | None:
    """The chance that a positive has a higher value than a negative. A tie counts as half."""
    negatives = np.sort(values[~positive])
    if not len(negatives) or not positive.any():
        return None
    below = sum(np.searchsorted(negatives, values[positive], side) for side in ("left", "right"))
    return float(np.mean(below) / 2 / len(negatives))


def calibration_error(confidence: Floats, right: Bools, bins: int = 10) -> float | None:
    """The gap between confidence and precision in bins of equal width, weighted by their size."""
    if not len(confidence):
        return None
    which = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(which, weights=confidence - right)).sum() / len(confidence))


def softmax_outcomes(scored: Scored, decoding: str) -> Outcomes:
    """The baseline: the same entities, with each token's own softmax and their product."""
    ids = {name: i for i, name in enumerate(tag_names(scored.labels))}
    predictions = []
    for scores, prediction in zip(scored.scores, scored.lattice().decode(decoding), strict=True):
        chosen = np.exp(scores[np.arange(len(scores)), [ids[tag] for tag in prediction.tags]])
        entities = [
            replace(found, confidence=float(chosen[found.start : found.end].prod()))
            for found in prediction.entities
        ]
        predictions.append(Prediction(entities, 1 - chosen))
    return judge(scored.gold, predictions, scored.ignored)
