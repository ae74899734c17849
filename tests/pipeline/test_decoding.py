import random

import pytest
from helpers import ents, scripted
from spacy.tokens import Doc, Span

from spacy_denkd.pipeline.tokenizer import blank_pipeline

TABLE = {
    "Ana": {"B-PER": 0.6, "O": 0.4},
    "Ruiz": {"I-PER": 0.7, "B-LOC": 0.2, "O": 0.1},
    "Lima": {"B-LOC": 0.9, "O": 0.1},
    "Gil": {"I-PER": 0.6, "B-PER": 0.1, "B-LOC": 0.3},
}


def test_confidence_counts_legal_sequences_and_uncertainty_the_words_own_softmax_too():
    doc = scripted(TABLE)("Ana Ruiz")
    # O followed by I-PER, with 0.28, is illegal, which leaves 0.72.
    assert ents(doc) == [("Ana Ruiz", "PER")]
    assert doc.ents[0]._.confidence == pytest.approx(0.42 / 0.72)
    expected = [(0.12 / 0.72 + 0.4) / 2, (0.3 / 0.72 + 0.3) / 2]
    assert [token._.uncertainty for token in doc] == pytest.approx(expected)
    assert doc._.uncertainty == pytest.approx(expected[1])


def test_argmax_takes_each_tokens_own_best_tag():
    assert ents(scripted(TABLE)("we Gil")) == [("Gil", "LOC")]
    assert ents(scripted(TABLE, decoding="argmax")("we Gil")) == [("Gil", "PER")]


def test_min_confidence_drops_doubtful_entities_and_their_tokens_show_it():
    doc = scripted(TABLE, min_confidence=0.6)("Ana Ruiz in Lima")
    assert ents(doc) == [("Lima", "LOC")]
    assert doc[0]._.uncertainty == pytest.approx((0.6 / 0.72 + 0.6) / 2)


@pytest.mark.parametrize("decoding", ["viterbi", "argmax"])
def test_no_entity_crosses_a_sentence_boundary(decoding):
    nlp = scripted(TABLE, decoding=decoding)
    doc = Doc(nlp.vocab, words=["Ana", "\n", "Ruiz"], sent_starts=[True, True, False])
    assert [entity.text for entity in nlp(doc).ents] == ["Ana", "Ruiz"]


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\xa0", "  ", " \u200b "])
def test_a_name_stays_whole_across_a_blank(gap):
    doc = scripted(TABLE)(f"{gap}Ana{gap}Ruiz{gap}")
    assert ents(doc) == [(f"Ana{gap}Ruiz", "PER")]
    assert doc.ents[0][1]._.uncertainty == doc.ents[0][-1]._.uncertainty


def test_no_entity_crosses_a_paragraph_break():
    assert ents(scripted(TABLE)("Ana\n\nRuiz")) == [("Ana", "PER"), ("Ruiz", "LOC")]


def test_a_ruler_before_us_keeps_its_entities_and_constrains_ours():
    nlp = blank_pipeline()
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "BRAND", "pattern": "Ana", "id": "a1"}])
    doc = scripted(TABLE, nlp=nlp)("Ana Ruiz")
    assert ents(doc) == [("Ana", "BRAND"), ("Ruiz", "LOC")]
    assert doc.ents[0].id_ == "a1"
    assert [entity._.confidence for entity in doc.ents] == [None, pytest.approx(2 / 3)]


def test_a_ruler_after_us_fills_the_gaps_and_its_entities_have_no_confidence():
    nlp = scripted(TABLE)
    ruler = nlp.add_pipe("entity_ruler", config={"overwrite_ents": True})
    ruler.add_patterns([{"label": "BEAN", "pattern": "Lima"}, {"label": "DAY", "pattern": "today"}])
    doc = nlp("Ana Ruiz in Lima today")
    assert ents(doc) == [("Ana Ruiz", "PER"), ("Lima", "BEAN"), ("today", "DAY")]
    assert [entity._.confidence is None for entity in doc.ents] == [False, True, True]


def preset(nlp):
    doc = nlp.make_doc("Ana Ruiz in Lima")
    doc.set_ents([Span(doc, 3, 4, "BEAN", kb_id="Q1")], blocked=[doc[1:2]], default="unmodified")
    return doc


def test_blocked_tokens_stay_blocked():
    nlp = scripted(TABLE)
    doc = nlp(preset(nlp))
    assert ents(doc) == [("Ana", "PER"), ("Lima", "BEAN")]
    assert (doc[1].ent_iob_, doc[1].ent_type_, doc[3].ent_kb_id_) == ("B", "", "Q1")


def test_overwrite_replaces_presets_and_blocks():
    nlp = scripted(TABLE, overwrite=True)
    doc = nlp(preset(nlp))
    assert ents(doc) == [("Ana Ruiz", "PER"), ("Lima", "LOC")]
    assert doc[3].ent_kb_id_ == ""


@pytest.mark.parametrize("seed", range(40))
def test_entities_obey_every_constraint_on_random_docs(seed):
    rng = random.Random(seed)
    tags = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    words = [*"abcdef", " ", "\n", "\u200b"]
    table = {word: {tag: rng.random() ** 3 for tag in tags} for word in words}
    nlp = scripted(table, decoding=rng.choice(["viterbi", "argmax"]))
    docs, given = [], []
    for _ in range(5):
        tokens = rng.choices(words, k=rng.randint(0, 20))
        doc = Doc(nlp.vocab, words=tokens, sent_starts=[rng.random() < 0.2 for _ in tokens])
        given.append(rng.sample(range(len(doc)), len(doc) // 5))
        spans = [Span(doc, i, i + 1, "PER") for i in given[-1][1:]]
        doc.set_ents(spans, blocked=[doc[i : i + 1] for i in given[-1][:1]], default="missing")
        docs.append(doc)
    alone = [ents(nlp(doc.copy())) for doc in docs]
    for doc, taken, expected in zip(nlp.pipe(docs), given, alone, strict=True):
        assert ents(doc) == expected
        ours = [entity for entity in doc.ents if entity._.confidence is not None]
        assert [e.start for e in doc.ents if e._.confidence is None] == sorted(taken[1:])
        assert all(0 <= token._.uncertainty <= 1 for token in doc)
        for entity in ours:
            assert entity[0].text.isalpha()
            assert entity[-1].text.isalpha()
            assert not any(token.is_sent_start for token in entity[1:])
            assert not any(token.i in taken for token in entity)
