import random

import numpy as np
import pytest
import spacy
from helpers import ents, example
from spacy.util import registry

PLAIN = {"components.ner.model.tok2vec.plain_text": True}


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_line_in_one_case_is_read_as_usually_written(run, nlp, case):
    typed = f"{case('Luis left Cabo Verde today')}\nwe met Omar"
    doc = spacy.load(run.student, config=PLAIN)(typed)
    assert doc.text == typed
    assert ents(doc) == [(case("Luis"), "PER"), (case("Cabo Verde"), "LOC"), ("Omar", "PER")]
    assert ents(nlp(typed)) != ents(doc)


def test_mixed_case_is_left_alone_and_optional_marks_are_not_seen(run, nlp):
    plain = spacy.load(run.student, config=PLAIN)

    def scores(nlp, text):
        return nlp.get_pipe("ner").tag_scores([nlp.make_doc(text)])

    assert np.array_equal(scores(plain, "we met luis in Oslo"), scores(nlp, "we met luis in Oslo"))
    assert np.array_equal(scores(plain, "Lu\u0640is Os\u064elo"), scores(nlp, "Luis Oslo"))


def test_recasing_keeps_the_entities_and_follows_its_shares():
    nlp, augment = (
        spacy.blank("xx"),
        registry.augmenters.get("spacy-denkd.recase.v1")(0.5, 0.2, 0.1),
    )
    gold = example(nlp.vocab, ["in", "Río", "deJa"], ["O", "B-LOC", "I-LOC"])
    random.seed(0)
    made = [new for _ in range(1000) for new in augment(nlp, gold)]
    assert {tuple(x.get_aligned_ner()) for x in made} == {("O", "B-LOC", "L-LOC")}
    texts = [x.predicted.text.strip() for x in made]
    forms = ("in río deja", "IN RÍO DEJA", "In Río DeJa", "in Río deJa")
    assert [texts.count(x) / 1000 for x in forms] == pytest.approx([0.5, 0.2, 0.1, 0.2], abs=0.04)
