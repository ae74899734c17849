"""An entity holds no debris, however sure the model is."""

import random

import numpy as np
import pytest
import srsly
import torch
from helpers import ents, model_config, save_encoder, scripted
from spacy.training import Example

from spacy_denkd.export.pipeline import to_int8, words_to_keep
from spacy_denkd.models.sampling import sample
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.settling import settle

# The model tags what is between the braces.
NAMES = {
    "{Luis Vidal</b>} y": ["Luis Vidal"],
    "{<b>Luis</b> Vidal}": ["Luis", "Vidal"],
    "{Sánchez[1]} y": ["Sánchez"],
    "{Nortel&nbsp;}en {AT&amp;T}": ["Nortel", "AT&amp;T"],
    "إلى {دِمَشْقَ.} ثم": ["دِمَشْقَ"],
    "en {Lima.} Hoy {Quito,} y {北京。}": ["Lima", "Quito", "北京"],
    "{EE.UU.} y {Yahoo!} y {Acme Inc.}": ["EE.UU.", "Yahoo!", "Acme Inc."],
    "{Acme Co.} said": ["Acme Co."],
    "({EFE).-} El {—Marta}": ["EFE", "Marta"],
    "{Partido Verde (PV}, sic)": ["Partido Verde"],
    "{Santa Fe (Argentina)} y {«Clarín»}": ["Santa Fe (Argentina)", "Clarín"],
    '{Ana "La Flaca}" y {"Gil} y': ['Ana "La Flaca"', "Gil"],
    "{Die „Welt“} {Jones’} {'Ajax'}": ["Die „Welt“", "Jones", "Ajax"],
    "{ana@gil.org} {https://gil.org/ana} {.} {(}": [],
}


def tagged(marked, label="PER"):
    nlp, text, spans = scripted({}, labels=[label]), "", []
    for i, part in enumerate(marked.replace("}", "{").split("{")):
        spans += [(len(text), len(text) + len(part))] * (i % 2)
        text += part
    doc, scores = nlp.make_doc(text), []
    for token in doc:
        is_inside = any(start < token.idx < end for start, end in spans)
        begins = any(start == token.idx for start, _ in spans)
        scores.append([-9, -7, 0] if is_inside else [-9, 0, -20] if begins else [0, -20, -20])
    nlp.get_pipe("ner").tag_scores = lambda _: np.array(scores, dtype=float).reshape(-1, 3)
    return nlp(doc)


@pytest.mark.parametrize(("marked", "expected"), NAMES.items())
def test_debris_is_left_out(marked, expected):
    doc = tagged(marked)
    assert [entity.text for entity in doc.ents] == expected
    assert all(entity._.confidence > 0.9 for entity in doc.ents)


def test_an_address_may_take_a_label_that_is_for_it():
    assert ents(tagged("to {ana@gil.org}", "EMAIL")) == [("ana@gil.org", "EMAIL")]


def test_brackets_and_quotes_are_always_paired():
    rng = random.Random(0)
    for _ in range(300):
        parts = rng.choices(["Ana", "Gil", *'()".,-', "<i>", "[2]"], k=rng.randint(1, 9))
        end = rng.randint(1, len(parts))
        for entity in tagged(f"{{{' '.join(parts[:end])}}} {' '.join(parts[end:])}").ents:
            text = entity.text
            assert text.count("(") == text.count(")") and text.count('"') % 2 == 0
            assert not set(text) & set("<[") and text[0] not in ".,-" and text[-1] not in ",-"


def test_a_token_inside_a_piece_goes_on_with_its_entity_and_an_unread_one_is_none():
    logits = torch.tensor([0.2, 0.5, 0.1, 0.15, 0.05]).log().expand(4, 1, 5)
    vectors = torch.tensor([[1.0, 2], [1, 2], [1, 2], [0, 0]])
    found = settle(torch, logits, vectors, torch.tensor([False, True, False, True])).softmax(dim=-1)
    first = [0.2, 0.5, 0.1, 0.15, 0.05]
    expected = [first, [0.2, 0, 0.6, 0, 0.2], first, [1, 0, 0, 0, 0]]
    assert found[:, 0].numpy() == pytest.approx(np.array(expected), abs=1e-6)


def test_running_text_is_learnt_sampled_and_exported_piece_by_piece(tmp_path):
    nlp, encoder = blank_pipeline(), save_encoder(tmp_path, "xlm-roberta")
    ner = nlp.add_pipe("denkd_ner", config={"model": model_config(encoder, precision="fp32")})
    gold = {
        "我去北京了": [(2, 4, "LOC")],
        "서울에서 we": [(0, 2, "LOC")],
    }
    gold["北京北京"] = [(0, 2, "LOC"), (2, 4, "LOC")]
    examples = [Example.from_dict(nlp.make_doc(x), {"entities": y}) for x, y in gold.items()]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    text = "<p>我去北京北京了</p> 서울에서"
    doc, expected = nlp.make_doc(text), [("北京", "LOC"), ("北京", "LOC"), ("서울", "LOC")]
    [vectors] = ner.model.get_ref("tok2vec").predict([doc])
    shared = [doc[i].text for i in range(1, len(doc)) if (vectors[i] == vectors[i - 1]).all()]
    assert shared == ["京", "京", "울", "서"]
    assert ents(nlp(text)) == expected
    assert ents(to_int8(nlp, words_to_keep([doc]))(text)) == expected
    assert sample(ner.model, [doc], passes=2, seed=0)[4].argmax(dim=-1).tolist() == [2, 2]


def test_evaluation_says_when_tokens_cannot_reach_the_gold(denkd, run, tmp_path, capsys):
    gold, report = tmp_path / "gold.jsonl", tmp_path / "report.html"
    rows = [{"text": "in Lima", "label": [[3, 7, "LOC"]]}] * 3
    for more, said in (([], False), ([{"text": "in Limada", "label": [[3, 7, "LOC"]]}], True)):
        srsly.write_jsonl(gold, rows + more)
        assert denkd("evaluate", run.student, gold, "--report", report) == 0
        for output in (capsys.readouterr().out, report.read_text()):
            assert ("reach only" in output) == ("reach only 75.0%" in output) == said


def test_a_tag_with_a_line_break_stays_one_row_of_columns(denkd, run, tmp_path):
    srsly.write_jsonl(text := tmp_path / "a.jsonl", [{"text": '<a\n\nhref="x">Lima</a>'}])
    assert (
        denkd("annotate", run.student, text, "--format", "conll", "--output", tmp_path / "b") == 0
    )
    rows = (tmp_path / "b").read_text().splitlines()[1:4]
    assert rows == ['<a href="x">\tO', "Lima\tB-LOC", "</a>\tO"]
