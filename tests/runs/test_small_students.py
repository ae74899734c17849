"""A student that starts from nothing learns from more text than the teachers read."""

from collections import Counter
from pathlib import Path

import pytest
import spacy
import srsly
from helpers import QUICK, ents, save_encoder, sentences, write_columns
from spacy.util import load_config, registry

from spacy_denkd.corpora.store import read_meta
from spacy_denkd.runs.configuring import configure
from spacy_denkd.runs.methods import load_method


@pytest.fixture
def train(denkd, encoder, uner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for lang, size in {"cy": 300, "sw": 30}.items():
        lines = (f"{' '.join(x)} {lang} {i}" for i, (x, _) in enumerate(sentences(size, lang)))
        Path(f"{lang}.txt").write_text("\n".join(lines).replace(" .", ""))
    options = ("--encoder", encoder, "--uner", uner, "--target", "{lang}.txt", *QUICK)
    return lambda *more: denkd("train", *options, "--output", "out", *more)


@pytest.fixture
def mini(tmp_path):
    narrow = save_encoder(tmp_path / "narrow", "xlm-roberta")
    own = ("--student.components.ner.model.tok2vec.name", narrow)
    return "--student", "student-mini", "--student.training.max_steps", 80, *own


def stages_run():
    return set(srsly.read_json("out/denkd-run.json")["seconds"])


def labelled():
    return {x.name.split("-")[0]: read_meta(x)["docs"] for x in Path("out/work").glob("*.zip")}


def test_the_default_student_labels_more_text_for_it(train, mini, capsys):
    assert train("--lang", "cy", "--max-target", 10) == 0
    assert labelled() == {"labels": 10}
    [full] = Path("out/work").glob("student-*")
    stamp = full.stat().st_mtime_ns
    assert train("--lang", "cy", "--max-target", 10, *mini) == 0
    assert labelled() == {"labels": 10, "more_labels": 250}
    assert full.stat().st_mtime_ns == stamp and "full_student" not in stages_run()
    nlp = spacy.load("out/model")
    assert "Unigram" in nlp.get_pipe("ner").model.get_ref("tok2vec").shims[0].piecer.tokenizer_json
    assert ents(nlp("we met Luis")) == [("Luis", "PER")]
    capsys.readouterr()
    assert train("--lang", "cy", "--method", "out/method.cfg") == 0
    assert "nothing changed" in capsys.readouterr().out


def test_with_little_more_text_it_learns_from_the_teachers(train, mini):
    assert train("--lang", "sw", "--max-target", 16, *mini) == 0
    assert labelled() == {"labels": 16}
    assert "full_student" not in stages_run()


def test_each_language_and_a_new_label_reach_it(train, mini):
    marked = [(x, ["B-DATE" if y == "today" else "O" for y in x]) for x, _ in sentences(60, 2)]
    gold = ("--gold", write_columns(Path("dates.conll"), marked))
    quick = ("--tune.training.optimizer.head_learn_rate.rate", 0.01)
    quick += ("--full_student.training.optimizer.head_learn_rate.rate", 0.01)
    assert train("--lang", "cy,sw", "--max-target", 10, *mini, *gold, *quick) == 0
    sizes = {"labels_cy": 10, "labels_sw": 10, "more_labels_cy": 250, "more_labels_sw": 30}
    assert labelled() == sizes
    nlp = spacy.load("out/model")
    assert ents(nlp("we met Luis today")) == [("Luis", "PER"), ("today", "DATE")]
    config = load_config("out/work/student.cfg", interpolate=True)["corpora"]["train"]
    read = registry.resolve({"corpus": config | {"steps": None, "gold": None}})["corpus"](nlp)
    assert Counter(x.reference[-2].text for x in read) == {"cy": 250, "sw": 90}
    assert load_config("out/work/full_student.cfg")["corpora"]["train"]["gold"]


@pytest.mark.parametrize(
    ("size", "steps"), [("student", [110, 220, 5500]), ("student-mini", [500, 1000, 6250])]
)
def test_steps_grow_with_the_root_of_the_text_until_one_pass_takes_more(size, steps):
    for count, expected in zip((1000, 4000, 100_000), steps, strict=True):
        stage = configure(load_method("prose").with_settings(student=size)).stages["student"]
        stage.scale_steps({"labels": count})
        assert stage.config["training"]["max_steps"] == expected
