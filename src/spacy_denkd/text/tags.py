"""The IOB2 tag scheme, and inference over its legal tag sequences.

Tag 0 is O, and label i owns the tags 2i + 1 (B) and 2i + 2 (I), so a new label
moves no tag. A sequence is legal if each I follows a B or an I of its label.

Functions take the words of many texts at once. `scores` is (words, tags): logits,
with -inf where a tag is forbidden. `lengths` gives the number of words in each text.

Only an I depends on the tag before it, so one word passes the next a number for each label. For so
few, Python's floats are several times as quick as calls of numpy. A text never opens with an I, so
nothing passes from one text to the next.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import add, mul

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Entity = tuple[int, int, int]  # first word, word after the last, label

OUTSIDE = 0
BEGINS = slice(1, None, 2)
INSIDES = slice(2, None, 2)
# spaCy's values of ENT_IOB. A blocked token is a B without a type.
IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = 1, 2, 3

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


def certain(path: Ints, labels: Sequence[str]) -> Floats:
    """Probabilities that leave no doubt of these tags."""
    return np.eye(len(tag_names(labels)), dtype=np.float32)[path]


def best_path(scores: Floats, lengths: Sequence[int]) -> Ints:
    """The most probable legal tags, (words,), by Viterbi's algorithm."""
    best = _log_weights(scores, lengths)
    # For each label, how far the best path with an open entity is behind the best of all.
    behind, handed = [0.0] * (best.shape[1] // 2), list[float]()
    for outside, begins, insides in _by_prefix(best):
        handed += behind
        ends = list(map(max, begins, map(add, insides, behind)))
        top = max([outside, *ends])
        behind = [end - top for end in ends]
    best[:, INSIDES] += np.reshape(handed, best[:, INSIDES].shape)
    path = best.argmax(axis=1).tolist()
    for word in range(len(path) - 1, 0, -1):
        # O and B may follow anything, so only an I overrules the best tag before it.
        if (tag := path[word]) and tag % 2 == 0:
            path[word - 1] = tag - int(best[word - 1, tag - 1] >= best[word - 1, tag])
    return np.array(path, dtype=int)


def marginals(scores: Floats, lengths: Sequence[int]) -> Floats:
    """Each tag's probability among the legal sequences, (words, tags)."""
    weights = np.exp(_log_weights(scores, lengths))
    shape = weights[:, INSIDES].shape
    # For each label, the share of the paths so far that have an open entity.
    shares, forward = [0.0] * shape[1], list[float]()
    for outside, begins, insides in _by_prefix(weights):
        forward += shares
        ends = list(map(add, begins, map(mul, insides, shares)))
        total = outside + sum(ends)
        shares = [end / total for end in ends]
    # For each label, the weight of what may follow its B or I, over that of what may follow an O.
    gains, backward = [1.0] * shape[1], list[float]()
    for outside, begins, insides in _by_prefix(weights[::-1]):
        backward += gains
        total = outside + sum(map(mul, begins, gains))
        gains = [1 + weight / total for weight in map(mul, insides, gains)]
    weights[:, INSIDES] *= np.reshape(forward, shape)
    weights[:, 1:] *= np.reshape(backward, shape)[::-1].repeat(2, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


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


def _by_prefix(array: Floats) -> Iterator[tuple[float, Sequence[float], Sequence[float]]]:
    """Each word's value for O, its values for the Bs, and those for the Is.

    Lists for all the words at once would keep the garbage collector busy.
    """
    tags = array.T.tolist()
    begins, insides = (zip(*tags[x], strict=True) for x in (BEGINS, INSIDES))
    return zip(tags[OUTSIDE], begins, insides, strict=False)
