from dataclasses import replace
from math import log

import numpy as np
import pytest
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_denkd.evaluation.calibration import find_threshold, fit_temperature
from spacy_denkd.evaluation.outcomes import Outcomes, Scored
from spacy_denkd.evaluation.uncertainty import auroc, calibration_error, softmax_outcomes


def scored(*docs):
    """Each doc is a list of a gold tag and the probabilities of O, B-X and I-X."""
    gold = [Doc(Vocab(), words=["w"] * len(doc), ents=[tag for tag, _ in doc]) for doc in docs]
    return Scored(gold, ["X"], [np.log([row for _, row in doc]) for doc in docs])


def test_auroc_counts_ordered_pairs_and_half_of_the_ties():
    values, positive = np.array([0.9, 0.4, 0.4, 0.1, 0.5]), np.array([1, 1, 0, 0, 0], dtype=bool)
    assert auroc(values, positive) == pytest.approx((3 + 1.5) / 6)
    assert auroc(values, np.zeros(5, dtype=bool)) is None


def test_calibration_error_weights_each_bins_gap():
    confidence, right = np.array([1.0, 0.92, 0.35, 0.05]), np.array([1, 0, 1, 0], dtype=bool)
    assert calibration_error(confidence, right) == pytest.approx((2 * 0.46 + 0.65 + 0.05) / 4)


def test_outcomes_need_exact_edges_and_skip_what_is_unannotated():
    begin, outside = [0.1, 0.8, 0.1], [0.9, 0.05, 0.05]
    data = scored(
        [("B-X", begin), ("O", outside)], [("B-X", begin), ("I-X", outside)], [(None, begin)]
    )
    outcomes = data.outcomes("viterbi")
    assert outcomes.right.tolist() == [True, False]
    assert outcomes.wrong.tolist() == [False, False, False, True]
    baseline = softmax_outcomes(data, "viterbi")
    assert baseline.confidence == pytest.approx([0.8, 0.8])
    assert baseline.uncertainty == pytest.approx([0.2, 0.1, 0.2, 0.1])


def test_the_temperature_makes_confidence_equal_precision():
    row = [0.01, 0.99, 1e-30]
    data = scored(*[[("B-X", row)]] * 30, *[[("O", row)]] * 10)
    # Odds of 99 to 1 have to become 3 to 1.
    assert fit_temperature(data, "viterbi") == pytest.approx(log(99) / log(3), rel=0.03)


@pytest.mark.parametrize(("mistakes", "temperature"), [(0, 1), (4, 1), (5, log(4) / log(16))])
def test_only_text_with_some_mistakes_may_raise_the_confidence(mistakes, temperature):
    row = [0.2, 0.8, 1e-30]
    data = scored(*[[("B-X", row)]] * 80, *[[("O", row)]] * mistakes)
    assert fit_temperature(data, "viterbi") == pytest.approx(temperature, rel=0.03)


def test_the_threshold_is_the_lowest_that_reaches_the_precision():
    confidence = np.array([0.95, 0.9, 0.8, 0.7, 0.6, 0.5])
    outcomes = Outcomes([], [], confidence, np.array([0, 1, 1, 1, 0, 0], dtype=bool))
    assert find_threshold(outcomes, 0.75) == pytest.approx((0.601, 4 / 6, 0.75))
    assert find_threshold(outcomes, 0.5) == (0, 1, 0.5)
    assert find_threshold(outcomes, 0.9) is None


@pytest.mark.parametrize(("times", "low", "high"), [(1, 1, 1), (10, 1.4, 1.9), (100, 1.9, 2.05)])
def test_a_present_temperature_moves_only_as_far_as_the_text_is_evidence(times, low, high):
    """Odds of 9 to 1 should be 3 to 1, which takes a temperature of 2."""
    row = [0.1, 0.9, 1e-30]
    data = scored(*[[("B-X", row)]] * 15 * times, *[[("O", row)]] * 5 * times)
    assert low <= fit_temperature(data, "viterbi", present=1.0) <= high


def test_only_an_ignored_label_escapes_judgement():
    data = scored([("O", [0.1, 0.8, 0.1])])
    assert data.outcomes("viterbi").right.tolist() == [False]
    ignored = replace(data, ignored=["X"]).outcomes("viterbi")
    assert len(ignored.right) == len(ignored.wrong) == 0
