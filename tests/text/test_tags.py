import itertools

import numpy as np
import pytest

from spacy_denkd.text import tags

NAMES = tags.tag_names(["A", "B"])


def legal_paths(scores):
    """Every legal sequence with its probability, by enumeration."""
    paths = {}
    for path in itertools.product(range(len(NAMES)), repeat=len(scores)):
        names = ["O", *(NAMES[tag] for tag in path)]
        if all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(names)):
            paths[path] = np.exp(sum(scores[i, tag] for i, tag in enumerate(path)))
    total = sum(paths.values())
    return {path: weight / total for path, weight in paths.items()}


@pytest.mark.parametrize("seed", range(25))
def test_inference_agrees_with_enumerating_the_legal_sequences(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, 5, size=4).tolist()
    scores = rng.normal(scale=2, size=(sum(lengths), len(NAMES)))
    scores[:, 1:][rng.random((len(scores), len(NAMES) - 1)) < 0.15] = -np.inf
    best, marginals = tags.best_path(scores, lengths), tags.marginals(scores, lengths)
    start = 0
    for length in lengths:
        paths = legal_paths(scores[start : start + length])
        assert tuple(best[start : start + length]) == max(paths, key=paths.get)
        expected, by_entity = np.zeros((length, len(NAMES))), {}
        for path, probability in paths.items():
            expected[np.arange(length), list(path)] += probability
            for entity in tags.entities(np.array(path, dtype=int)):
                by_entity[entity] = by_entity.get(entity, 0) + probability
        assert marginals[start : start + length] == pytest.approx(expected)
        for (first, end, label), probability in by_entity.items():
            entity = (start + first, start + end, label)
            assert tags.entity_probability(marginals, entity) == pytest.approx(
                probability, abs=1e-9
            )
        start += length


def test_an_inside_tag_that_continues_nothing_begins_an_entity():
    path = np.array([NAMES.index(tag) for tag in ["I-A", "I-A", "I-B", "O", "B-A", "B-A", "I-A"]])
    assert tags.entities(path) == [(0, 2, 0), (2, 3, 1), (4, 5, 0), (5, 7, 0)]


def test_a_long_text_with_extreme_scores_stays_finite():
    scores = np.random.default_rng(0).normal(scale=500, size=(3000, len(NAMES)))
    assert tags.marginals(scores, [3000]).sum(axis=1) == pytest.approx(1)
