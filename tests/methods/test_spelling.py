import numpy as np
import pytest

from spacy_denkd.methods.spelling import weigh_spelling
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()


def labelled(text, **chances):
    """Each word's chance of B-ORG, or its chances of B-ORG and I-ORG."""
    doc = NLP(text)
    rows = [np.append(chances.get(token.text, 0.0), 0)[:2] for token in doc]
    probabilities = np.array([[1 - sum(row), *row] for row in rows], dtype=np.float32)
    return doc, SoftLabels(["ORG"], probabilities, np.zeros(len(doc)))


def capitals(count):
    return [labelled("at Acme", Acme=1.0)] * count


def names(corpus):
    doc, soft = weigh_spelling(corpus)[-1]
    assert soft.probabilities.sum(axis=1) == pytest.approx(1)
    return [doc[start:end].text for start, end, _ in soft.entities()]


def test_the_odds_against_a_small_letter_grow_smoothly_with_the_share_of_capitals():
    for count in (0, 1, 4, 40):
        _, soft = weigh_spelling([*capitals(count), labelled("at work", work=0.6)])[-1]
        expected = 0.6 / (0.6 + 0.4 * (1 + 10 * count))
        assert soft.probabilities[1, 1] == pytest.approx(expected, rel=1e-3)


def test_a_name_loses_its_doubtful_small_words_and_begins_anew():
    sentence = labelled("with the Bank today", the=0.7, Bank=(0, 0.99), today=(0, 0.6))
    assert names([*capitals(20), sentence]) == ["Bank"]


def test_a_brand_in_lower_case_stays_if_the_teacher_is_sure_or_finds_it_everywhere():
    assert names([*capitals(20), labelled("at adidas", adidas=0.9)]) == []
    assert names([*capitals(20), labelled("at adidas", adidas=0.999)]) == ["adidas"]
    assert names([*capitals(20), *[labelled("at adidas", adidas=0.9)] * 5]) == ["adidas"]


def test_a_name_that_is_also_a_word_stays_if_its_capital_usually_marks_a_name():
    corpus = [*capitals(20), *[labelled("so clara")] * 30]
    assert names([*corpus, *[labelled("met Clara", Clara=0.9)] * 5]) == ["Clara"]
    assert names([*corpus, *[labelled("Clara is")] * 5, labelled("met Clara", Clara=0.7)]) == []


def test_without_spaces_halves_are_joined_and_one_doubtful_character_is_no_name():
    assert names([labelled("在北京了我", 北=0.9, 京=0.9, 我=0.8)]) == ["北京"]
