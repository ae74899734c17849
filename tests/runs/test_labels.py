"""A label that the sources lack, from whatever knows it. Here "today" is the only DATE."""

import json
import math
import re
from pathlib import Path

import pytest
import spacy
import srsly
import torch
from helpers import QUICK, ents, example, flags, sentences, write_columns
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_denkd.nn.losses import keeping_loss, partial_tagging_loss
from spacy_denkd.pipeline.targets import allowed_tags, know_only, known_by_all

TEXT, FOUND = "Luis left Oslo today", [("Luis", "PER"), ("Oslo", "LOC"), ("today", "DATE")]
FAST = flags({"training.optimizer.head_learn_rate.rate": 0.01, "student.training.max_steps": 60})


def only_dates(count, seed):
    return [(x, ["B-DATE" if w == "today" else "O" for w in x]) for x, _ in sentences(count, seed)]


@pytest.fixture
def train(denkd, encoder, uner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("raw.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(150, seed=1)))
    write_columns(Path("dates.conll"), only_dates(80, 2))
    ruler = spacy.blank("en")
    labels = {"today": "DATE", "Luis": "PERSON", "near": "FAC", "never": "LAW"}
    ruler.add_pipe("entity_ruler").add_patterns(
        [{"label": y, "pattern": x} for x, y in labels.items()]
    )
    ruler.to_disk("ruler")
    usual = ("--target", "raw.txt", "--lang", "cy", "--encoder", encoder, "--uner", uner, *FAST)
    return lambda *more, quick=QUICK: denkd("train", *usual, "--output", "out", *quick, *more)


def found():
    return ents(spacy.load("out/model")(TEXT))


def test_the_loss_is_that_of_all_the_tags_that_the_annotation_allows():
    logits = torch.tensor([[[0.5, 0.3, 0.2]], [[0.1, 0.6, 0.3]]]).log()
    allowed = torch.tensor([[True, False, True], [False, True, False]])
    expected = -(math.log(0.7) + math.log(0.6)) / 2
    assert partial_tagging_loss(logits, allowed).item() == pytest.approx(expected)


def test_keeping_compares_the_shares_of_the_allowed_tags_alone():
    logits = torch.tensor([[[0.1, 0.6, 0.3]]]).log().requires_grad_()
    before, allowed = torch.tensor([[0.4, 0.5, 0.1]]).log(), torch.tensor([[True, False, True]])
    (loss := keeping_loss(logits, before, allowed)).backward()
    assert loss.item() == pytest.approx(-0.8 * math.log(0.25) - 0.2 * math.log(0.75))
    assert logits.grad.flatten().tolist() == pytest.approx([0.25 - 0.8, 0, 0.75 - 0.2])


def test_an_o_rules_out_only_what_its_corpus_knows_through_storage_and_other_tokens():
    vocab = spacy.blank("xx").vocab
    gold = example(vocab, ["Luis", "left", "today", "?"], ["O", "O", "B-DATE", None]).reference
    know_only(gold, ["DATE"])
    [stored] = DocBin().from_bytes(DocBin(docs=[gold]).to_bytes()).get_docs(vocab)
    cut = Doc(vocab, words=["Lu", "is", "left", "today", "?"], spaces=[0, 1, 1, 1, 1])
    allowed = allowed_tags([Example(cut, stored[:].as_doc())], ["DATE", "PER"])
    assert allowed.tolist() == [*[[1, 0, 0, 1, 1]] * 3, [0, 1, 0, 0, 0], [1] * 5]
    assert known_by_all([stored, cut], ["DATE", "PER"]) == {"DATE"}


def test_a_source_of_one_label_takes_nothing_from_the_others(train, capsys):
    assert train("--source", "en_ewt", "--source", "dates.conll") == 0
    assert "dates.conll knows DATE, and says nothing of LOC, PER, SHIP" in capsys.readouterr().out
    assert found() == FOUND


def test_gold_that_marks_only_a_new_label_keeps_the_old_ones(train, capsys):
    assert train("--gold", "dates.conll") == 0
    assert found() == FOUND
    assert ents(spacy.load(next(Path("out/work").glob("tune-*")))(TEXT)) == FOUND
    assert "No development sentence has DATE" in Path("out/report.html").read_text()
    assert srsly.read_json("out/denkd-run.json")["gold_gain"]["after"] > 90
    capsys.readouterr()
    assert train("--gold", "dates.conll", "--knows", "dates.conll=DATE,PER") == 0
    assert "knows DATE, PER, and says nothing of LOC, SHIP" in capsys.readouterr().out
    assert found() == FOUND[1:]  # it was told that the file's people are none


@pytest.mark.parametrize("option", ["--source-model", "--teacher-model"])
def test_a_model_adds_the_labels_that_are_asked_of_it(train, option):
    assert train(option, "ruler", "--labels", "DATE") == 0
    assert found() == FOUND
    assert "FAC" not in spacy.load("out/model").get_pipe("ner").labels
    steps = spacy.util.load_config("out/work/student.cfg")["corpora"]["train"]["steps"]
    assert steps["mend"]["spare"] == ["DATE"]  # a date may well be in lower case


def test_a_models_label_leaves_the_usual_teacher_as_it_is_and_yields_to_gold(train, cache):
    assert train("--until", "teacher") == 0
    usual = list(cache.glob("teacher-*"))
    assert train("--source-model", "ruler", "--labels", "DATE", "--gold", "dates.conll") == 0
    assert found() == FOUND and list(cache.glob("teacher-*")) == usual
    assert "tune_model-" in spacy.util.load_config("out/work/tune.cfg")["paths"]["teacher"]
    asked = ("--source-model", "ruler", "--labels", "DATE", "--zero-shot", "--lang", "en")
    assert "No source text is left to label with DATE" in train(*asked)


def test_a_teacher_model_alone_needs_no_source(train, run, cache, denkd):
    assert train("--teacher-model", run.student, "--no-sources", "--uner", "none", quick=()) == 0
    assert found() == FOUND[:2] and not list(cache.glob("teacher-*"))
    assert "no labelled sentence to score on" in Path("out/report.html").read_text()
    assert train("--no-sources", "--gold", "dates.conll", quick=()) == 0
    assert found() == FOUND[2:]


@pytest.mark.parametrize("option", ["--names", "--patterns"])
def test_a_list_brings_a_label_and_what_it_misses_is_not_o(train, denkd, option):
    pattern = {"label": "DATE", "pattern": [{"LOWER": {"REGEX": "day$"}}]}
    Path("list").write_text("Jina,Aina\ntoday,DATE" if option == "--names" else json.dumps(pattern))
    assert train(option, "list") == 0
    assert found() == FOUND
    [seeded] = Path("out/work").glob("seed-*.spacy")
    tokens = [
        t for doc in DocBin().from_disk(seeded).get_docs(spacy.blank("xx").vocab) for t in doc
    ]
    assert {t.text for t in tokens if t.ent_type_} == {"today"}
    assert 0.05 < sum(not t.ent_iob for t in tokens) / len(tokens) < 0.15
    assert denkd("export", "out/model", "light", "--check-on", "raw.txt") == 0
    assert ents(spacy.load("light")(TEXT)) == FOUND


def test_listed_names_that_the_text_lacks_stand_in_for_a_few_matches(train):
    lines = [" ".join(words).replace("today", "near") for words, _ in sentences(200, seed=5)]
    Path("raw.txt").write_text("\n".join([*lines, *(f"{x} left today" for x in lines[:6])]))
    Path("list.csv").write_text("today,DATE\nlast week,DATE")
    assert train("--names", "list.csv", "--until", "seed") == 0
    [seeded] = Path("out/work").glob("seed-*.spacy")
    docs = DocBin().from_disk(seeded).get_docs(spacy.blank("xx").vocab)
    dates = [(doc[x.start - 1].text, x.text) for doc in docs for x in doc.ents]
    assert len(dates) == 125
    assert set(dates) == {("left", "today"), ("left", "last week")}


def test_several_languages_learn_a_new_label(train):
    Path("es.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(60, seed=5)))
    Path("list.csv").write_text("near,FAC")
    more = ("--target", "es.txt", "--lang", "cy,es", "--names", "list.csv")
    assert train("--gold", "dates.conll", *more) == 0
    assert found() == FOUND
    assert ents(spacy.load("out/model")("we left near Oslo"))[0] == ("near", "FAC")


@pytest.mark.parametrize(
    ("options", "file", "message"),
    [
        ("--source-model ruler --labels MONEY", "", "MONEY, which no .* DATE, FAC, LAW, PERSON"),
        ("--labels DATE", "", "--source-model or --teacher-model"),
        ("--source-model ruler --labels DATE,LAW", "", "finds 0 LAW in en_ewt"),
        ("--teacher-model ruler --labels DATE,LAW", "", "finds 0 LAW in the target"),
        ("--teacher-model ruler", "", "--map PERSON=PER"),
        ("--no-sources", "", "nothing to learn from"),
        ("--names file", "never,LAW", "file matches 0 LAW in the target, and a label needs 5"),
        ("--names file", "Luis,PERSON", "--map PERSON=PER"),
        ("--gold file", "never B-LAW\nagain O", "The gold has 1 LAW"),
        ("--gold dates.conll --knows dates.conll=PER", "", "has DATE, which its --knows leaves"),
        ("--gold dates.conll --knows dates.conll=DATE,PRE", "", "PRE, which no input has"),
        ("--gold dates.conll --knows other=DATE", "", "Write FILE=PER,DATE"),
        ("--patterns file", '{"label": "A"}', "file, line 1: a row needs a label and a pattern"),
        ("--patterns file", '\n{"label": "A", "pattern": [{"POS": "X"}]}', "line 2: .* no lemma"),
        ("--patterns file", '{"label": "A", "pattern": [{"SHAPE": "dd"}]}', "no pattern for A"),
    ],
)
def test_what_cannot_teach_stops_the_run_before_it_trains(train, cache, options, file, message):
    Path("file").write_text(file)
    assert re.search(message, train(*options.split()))
    assert not list(cache.glob("teacher-*"))


def test_pick_finds_sentences_for_a_label_that_the_model_lacks(train, denkd, run):
    Path("seeds.csv").write_text("today,date\nLima,LOC")
    command = ("pick", run.student, "raw.txt", "--n", 3, "--output", "picked.jsonl", "--force")
    assert denkd(*command, "--label", "DATE", "--names", "seeds.csv") == 0
    spans = [
        {(x["text"], x["label"]) for x in y["spans"]} for y in srsly.read_jsonl("picked.jsonl")
    ]
    assert spans == [{("today", "DATE")}] * 3
    assert denkd(*command, "--label", "SHIP") == 0
    assert {x["label"] for y in srsly.read_jsonl("picked.jsonl") for x in y["spans"]} == {"SHIP"}
    assert "finds no DATE" in denkd(*command, "--label", "DATE")
    assert "has no LAW" in denkd(*command, "--label", "LAW", "--names", "seeds.csv")
    assert "seeds of --label" in denkd(*command, "--names", "seeds.csv")
    assert denkd("export", run.student, "light", "--check-on", "raw.txt") == 0
    asked = ("pick", "light", "raw.txt", "--label", "DATE", "--names", "seeds.csv")
    assert "cannot look for DATE" in denkd(*asked)
