import numpy as np
import pytest
from spacy.tokens import Doc
from spacy.util import registry

from spacy_denkd import DenkdError
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.pipeline.tokenizer import blank_pipeline

# The columns are O, B-LOC, I-LOC, B-ORG and I-ORG.
SURE = [[0.02, 0.98, 0, 0, 0]]


def pruned(*sentences, words=("Aa", "Bb"), **settings):
    vocab = blank_pipeline().vocab
    corpus = [
        (
            Doc(vocab, words=words[: len(x)]),
            SoftLabels(["LOC", "ORG"], np.array(x, dtype="f"), np.full(len(x), 0.5, dtype="f")),
        )
        for x in sentences
    ]
    return [soft for _, soft in registry.misc.get("spacy-denkd.mend.v3")(**settings)(corpus)]


def tags_of(soft):
    return soft.probabilities.argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ([[0.11, 0.89, 0, 0, 0]], [0]),
        ([[0.09, 0.91, 0, 0, 0]], [1]),
        ([[0.18, 0.82, 0, 0, 0], [0, 0, 1, 0, 0]], [1, 2]),
        ([[0.22, 0.78, 0, 0, 0], [0, 0, 1, 0, 0]], [0, 0]),
        ([[0.01, 0.5, 0, 0.49, 0]], [1]),  # it doubts only the label
    ],
)
def test_an_entity_goes_if_its_words_are_likely_enough_to_be_outside_one(sentence, expected):
    assert tags_of(pruned(*[SURE] * 9, sentence)[-1]) == expected


def test_only_the_dropped_words_become_certain():
    *_, soft = pruned(*[SURE] * 9, [[0.3, 0.7, 0, 0, 0], *SURE])
    assert soft.probabilities == pytest.approx(np.array([[1, 0, 0, 0, 0], *SURE]))
    assert soft.variance.tolist() == [0, 0.5]


def test_a_label_loses_at_most_the_most_doubtful_third_of_its_entities():
    rare = [[[doubt, 0, 0, 1 - doubt, 0]] for doubt in np.linspace(0.2, 0.4, 10)]
    kept = [tags_of(soft) == [3] for soft in pruned(*rare, *[SURE] * 100)[:10]]
    assert kept == [True] * 7 + [False] * 3


def test_with_any_doubt_allowed_it_only_mends():
    sentences = [*[SURE] * 9, [[0.3, 0.7, 0, 0, 0]], [*SURE, [0, 0, 1, 0, 0]]]
    assert tags_of(pruned(*sentences, max_doubt=1)[-2]) == [1]
    sentences = [*[[[1, 0, 0, 0, 0], *SURE]] * 9, [*SURE, [0, 0, 1, 0, 0]]]
    assert tags_of(pruned(*sentences, words=("de", "Faro"), max_doubt=1)[-1]) == [0, 1]
    with pytest.raises(DenkdError, match="max_doubt"):
        pruned(max_doubt=10)
