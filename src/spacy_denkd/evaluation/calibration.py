import numpy as np

from ..errors import DenkdError
from ..text.tags import Floats
from .curves import Cut, cuts
from .outcomes import Outcomes, Scored, judge

MIN_ENTITIES = 20
_MIN_MISTAKES = 5
_LOWEST, _HIGHEST = 0.2, 10.0


class TooFewEntities(DenkdError):
    pass


def fit_temperature(scored: Scored, decoding: str, present: float | None = None) -> float:
    """The temperature under which the entities' confidence has the least squared error.

    It keeps the `present` one unless the gain is more than its standard error, and then moves
    further the clearer the gain is (Breiman's garrote).
    """
    lattice = scored.lattice()
    right = judge(scored.gold, lattice.decode(decoding), scored.ignored).right
    if len(right) < MIN_ENTITIES:
        raise TooFewEntities(
            f"The model finds {len(right)} entities in the labelled text, and "
            f"calibration needs {MIN_ENTITIES}. Give it about 100 sentences."
        )

    def errors(temperature: float) -> Floats:
        predictions = lattice.decode(decoding, temperature=temperature)
        return np.square(judge(scored.gold, predictions, scored.ignored).confidence - right)

    best = 1.0
    grid = np.geomspace(_LOWEST, _HIGHEST, 13)
    for _ in range(2):
        best, step = min(grid.tolist(), key=lambda x: errors(x).mean()), grid[1] / grid[0]
        grid = np.geomspace(best / step, best * step, 13).clip(_LOWEST, _HIGHEST)
    if np.count_nonzero(~right) < _MIN_MISTAKES:
        # Text with next to no mistakes would make every entity certain.
        best = max(best, present or 1.0)
    if present:
        gain = errors(present) - errors(best)
        noise = gain.var() / len(gain)
        trust = 1 - noise / gain.mean() ** 2 if gain.mean() > noise**0.5 else 0.0
        best = present * (best / present) ** float(trust)
    return round(best, 3)


def find_threshold(outcomes: Outcomes, precision: float) -> Cut | None:
    """The lowest threshold, in steps of 0.001, at which the kept entities are this precise."""
    steps = cuts(outcomes.confidence, outcomes.right, tuple((np.arange(1000) / 1000).tolist()))
    return next((cut for cut in steps if cut.precision >= precision), None)
