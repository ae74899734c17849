import numpy as np
import pytest

from spacy_denkd.experiment.statistics import differences, resampled
from spacy_denkd.experiment.tables import papers_f1


def counts(*seeds):
    """One gold and one found entity in each sentence, which is right or not."""
    return np.array([[[right, 1, 1] for right in seed] for seed in seeds])


def gaps(by_lang):
    return differences({lang: resampled(x, lang) for lang, x in by_lang.items()}, ["a", "b"])


def test_the_interval_is_that_of_a_paired_difference():
    # The methods differ on 10% of 2,500 sentences: the standard error is 0.3 / 50.
    better, worse = [1] * 1500 + [0] * 1000, [1] * 1250 + [0] * 1250
    [found] = gaps({"es": {"a": counts(better), "b": counts(worse)}})
    assert found["difference"] == pytest.approx(10)
    assert [found["low"], found["high"]] == pytest.approx([10 - 1.176, 10 + 1.176], abs=0.15)


def test_seeds_are_averaged_and_the_mean_covers_the_languages_that_have_both():
    right, wrong = [1] * 10, [0] * 10
    by_lang = {
        "es": {"a": counts(right, wrong), "b": counts(wrong, wrong)},
        "hi": {"a": counts(right, right), "b": counts(right, right)},
        "zh": {"a": counts(right, right)},
    }
    found = [(x["lang"], x["low"], x["high"]) for x in gaps(by_lang)]
    assert found == [("es", 50, 50), ("hi", 0, 0), ("mean", 25, 25)]


def test_the_papers_figures_have_the_means_that_it_gives():
    paper = papers_f1()
    means = {"denkd": 73.92, "no-rl": 67.21, "tcd": 69.60, "oi": 69.74}
    # It gives 68.59 for AdvPicker, whose 27 figures there have the mean 68.96.
    means |= {"rikd": 69.10, "dualner": 69.20, "msd": 69.89, "prokd": 71.45}
    for method, mean in means.items():
        scores = [row[method] for row in paper.values() if method in row]
        assert np.mean(scores) == pytest.approx(mean, abs=0.02)
    assert len(paper) == 27
