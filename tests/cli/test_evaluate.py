import random

import pytest
import spacy
import srsly
from helpers import sentences, write_columns
from spacy.scorer import get_ner_prf
from spacy.training import Example

from spacy_denkd.formats import read_docs


@pytest.fixture
def ruler(tmp_path):
    """A pipeline of another kind, whose entities are known beforehand."""
    nlp = spacy.blank("xx")
    names = {"Lima": "LOC", "Ana": "PER", "Oslo": "PER", "today": "DATE"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"pattern": name, "label": label} for name, label in names.items()]
    )
    nlp.to_disk(tmp_path / "ruler")
    return tmp_path / "ruler"


@pytest.fixture
def scores(denkd, tmp_path):
    def scores(*arguments):
        assert denkd("evaluate", *arguments, "--json", tmp_path / "scores.json") == 0
        return srsly.read_json(tmp_path / "scores.json")

    return scores


def test_scores_are_those_counted_by_hand(scores, ruler, tmp_path, capsys, caplog):
    gold = [
        {"text": "Ana Ruiz left Lima today", "label": [[0, 8, "PER"], [14, 18, "LOC"]]},
        {
            "text": "Oslo and Quito and Ana",
            "label": [[0, 4, "LOC"], [9, 14, "LOC"], [19, 22, "PER"]],
        },
        {"text": "Lima has no annotation"},
    ]
    srsly.write_jsonl(tmp_path / "gold.jsonl", gold)
    result = scores(ruler, tmp_path / "gold.jsonl", "--ignore", "DATE")
    assert [result[f"ents_{key}"] for key in "prf"] == pytest.approx([2 / 4, 2 / 5, 4 / 9])
    assert result["ents_per_type"]["LOC"] == pytest.approx({"p": 1, "r": 1 / 3, "f": 1 / 2})
    assert result["ents_ece"] is None
    table = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["PER", "33.33", "50.00", "40.00", "2", "3"] in table
    assert "1 text(s) have no annotation" in caplog.text
    assert scores(ruler, tmp_path / "gold.jsonl")["ents_p"] == pytest.approx(2 / 5)
    assert "Every DATE counts as a mistake" in caplog.text


def test_scores_agree_with_spacys_scorer_on_random_gold(scores, run, nlp, tmp_path):
    rng = random.Random(0)
    rows = [
        (words, [rng.choice(["O", "B-LOC", "I-PER"]) if rng.random() < 0.2 else t for t in tags])
        for words, tags in sentences(100)
    ]
    gold = write_columns(tmp_path / "gold.conll", rows)
    expected = get_ner_prf(Example(nlp(doc.text), doc) for doc in read_docs(gold, nlp))
    result = scores(run.student, gold)
    assert 0.3 < result["ents_f"] < 0.9
    for label, values in expected.pop("ents_per_type").items():
        assert result["ents_per_type"][label] == pytest.approx(values)
    assert {key: result[key] for key in expected} == pytest.approx(expected)


def test_the_pipelines_tokenizer_counts_unless_gold_tokens_are_asked_for(scores, ruler, tmp_path):
    (tmp_path / "gold.iob2").write_text("# text = Limas\n1\tLima\tB-LOC\n2\ts\tO\n")
    assert scores(ruler, tmp_path / "gold.iob2")["ents_f"] == 0
    assert scores(ruler, tmp_path / "gold.iob2", "--gold-tokens")["ents_f"] == 1


def test_two_models_are_compared_on_one_file(scores, ruler, run, tmp_path):
    rows = [(["Luis", "in", "Lima"], ["B-PER", "O", "B-LOC"]), (["Lima"], ["B-LOC"])] * 30
    gold = write_columns(tmp_path / "gold.conll", rows)
    result = scores(run.student, gold, "--against", ruler, "--without", "Luis", "--limit", 40)
    theirs, ours = result["models"].values()
    assert (theirs["all"]["texts"], theirs["without Luis"]["texts"]) == (40, 20)
    assert [x["all"]["ents_f"] for x in (theirs, ours)] == pytest.approx([0.8, 1])
    assert theirs["without Luis"]["ents_f"] == 1
    gap = theirs["behind"]
    assert 10 < gap["low"] < gap["difference"] == pytest.approx(20)
    assert 20 < gap["high"] < 30
    assert scores(run.student, gold, "--components.ner.min_confidence", 1.0)["ents_r"] == 0


def test_gold_that_cannot_be_scored_is_refused(denkd, ruler, tmp_path):
    gold = tmp_path / "gold.conll"
    gold.write_text("Lima O\n")
    assert "has no entities" in denkd("evaluate", ruler, gold)
    gold.write_text("Lima B-GPE\n")
    assert "has the labels GPE, and the pipeline has DATE" in denkd("evaluate", ruler, gold)
    assert "Add --map GPE=LOC" in denkd("evaluate", ruler, gold)
    assert denkd("evaluate", ruler, gold, "--map", "GPE=LOC", "--ignore", "DATE,PER") == 0
    assert "Cannot ignore MISK" in denkd("evaluate", ruler, gold, "--ignore", "MISK")
    assert "would replace the input" in denkd("evaluate", ruler, gold, "--report", gold)
