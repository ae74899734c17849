"""The IOB2 tag scheme, and inference over its legal tag sequences.

Tag 0 is O, and label i owns the tags 2i + 1 (B) and 2i + 2 (I), so a new label
moves no tag. A sequence is legal if each I follows a B or an I of its label.

Functions take the words of many texts at once. `scores` is (words, tags): logits,
with -inf where a tag is forbidden. `lengths` gives the number of words in each text.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Entity = tuple[int, int, int]  # first word, word after the last, label

OUTSIDE = 0
BEGINS = slice(1, None, 2)
INSIDES = slice(2, None, 2)

# Keeps every allowed tag possible, so that constraints never leave a text without a path.
_LOWEST_SCORE = -80.0


def tag_names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def begin_tag(label: int) -> int:
    return 2 * label + 1


def inside_tag(label: int) -> int:
    return 2 * label + 2


def entities(tags: Ints) -> list[Entity]:
    """The entities that `tags` spell. An I that continues nothing begins one."""
    found: list[Entity] = []
    for i in np.flatnonzero(tags).tolist():
        label, inside = divmod(int(tags[i]) - 1, 2)
        if inside and found and found[-1][1:] == (i, label):
            found[-1] = (found[-1][0], i + 1, label)
        else:
            found.append((i, i + 1, label))
    return found


def path_of(found: Iterable[Entity], words: int) -> Ints:
    """The tags that spell these entities."""
    path = np.full(words, OUTSIDE)
    for start, end, label in found:
        path[start] = begin_tag(label)
        path[start + 1 : end] = inside_tag(label)
    return path


def best_path(scores: Floats, lengths: Sequence[int]) -> Ints:
    """The most probable legal tags, (words,), by Viterbi's algorithm."""
    best = _log_weights(scores, lengths)
    steps = list(_steps(lengths))
    for words in steps:
        before = best[words - 1]
        before -= before.max(axis=1, keepdims=True)
        best[words, INSIDES] += np.maximum(before[:, BEGINS], before[:, INSIDES])
    tags = best.argmax(axis=1)
    for words in reversed(steps):
        # O and B may follow anything, so only an I overrules the best tag before it.
        words = words[(tags[words] > 0) & (tags[words] % 2 == 0)]
        inside = tags[words]
        began = best[words - 1, inside - 1] >= best[words - 1, inside]
        tags[words - 1] = inside - began
    return tags


def marginals(scores: Floats, lengths: Sequence[int]) -> Floats:
    """Each tag's probability among the legal sequences, (words, tags)."""
    weights = np.exp(_log_weights(scores, lengths))
    forward = _normalise(weights)
    backward = np.ones_like(weights)
    steps = list(_steps(lengths))
    for words in steps:
        before, here = forward[words - 1], weights[words]
        here[:, INSIDES] *= before[:, BEGINS] + before[:, INSIDES]
        forward[words] = _normalise(here)
    for words in reversed(steps):
        after = weights[words] * backward[words]
        here = np.zeros_like(after) + after[:, :1] + after[:, BEGINS].sum(axis=1, keepdims=True)
        here[:, BEGINS] += after[:, INSIDES]
        here[:, INSIDES] += after[:, INSIDES]
        backward[words - 1] = _normalise(here)
    return _normalise(forward * backward)


def entity_probability(marginals: Floats, entity: Entity) -> float:
    """The total probability of the legal sequences that hold exactly this entity.

    B and I allow the same tags after them, so the chance that an entity goes on is
    a ratio of two marginals, whichever of the two came before.
    """
    start, end, label = entity
    begin = marginals[start : end + 1, begin_tag(label)]
    inside = marginals[start : end + 1, inside_tag(label)]
    goes_on = inside[1:] / np.maximum(begin + inside, np.finfo(float).tiny)[:-1]
    inner = end - start - 1
    probability = begin[0] * goes_on[:inner].prod() * (1 - goes_on[inner:]).prod()
    return min(1.0, max(0.0, float(probability)))


def _log_weights(scores: Floats, lengths: Sequence[int]) -> Floats:
    """Scores relative to each word's best, with no I at the start of a text."""
    weights = scores.astype(np.float64)
    sizes = np.asarray(lengths, dtype=int)
    weights[(sizes.cumsum() - sizes)[sizes > 0], INSIDES] = -np.inf
    weights -= weights.max(axis=1, keepdims=True)
    return np.maximum(weights, _LOWEST_SCORE, out=weights, where=weights > -np.inf)


def _steps(lengths: Sequence[int]) -> Iterator[Ints]:
    """The second words of all texts, then their third words, and so on."""
    sizes = np.asarray(lengths, dtype=int)
    ends = sizes.cumsum()
    words = ends - sizes + 1
    while (alive := words < ends).any():
        words, ends = words[alive], ends[alive]
        yield words
        words = words + 1


def _normalise(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
