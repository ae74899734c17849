"""Several teachers: their votes, and the student's encoder."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import spacy
import torch
from helpers import QUICK, ents, examples, save_encoder, sentences, weights, write_columns
from spacy.util import load_config

from spacy_denkd.methods.pooling import pooled
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.runs.votes import Fluency, vote

BEST = """[overlay]
on = "best.cfg"

[settings]
encoder = ["{bert}", "{xlmr}"]

[stages]
teacher_large = {{"encoder": "{xlmr}", "gigabytes": 0.001}}
"""


def teach_language(folder, text):
    """Make the encoder's head expect the pieces of this text."""
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    model = AutoModelForMaskedLM.from_pretrained(folder)
    ids = torch.tensor(AutoTokenizer.from_pretrained(folder)(text)["input_ids"])
    with torch.no_grad():
        model.lm_head.layer_norm.weight.zero_()
        model.lm_head.bias.copy_((ids.bincount(minlength=len(model.lm_head.bias)) + 0.1).log())
    model.save_pretrained(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teachers")
    encoder = save_encoder(folder / "bert", head=True)
    xlmr = save_encoder(folder / "xlmr", "xlm-roberta", head=True)
    (folder / "best.cfg").write_text(BEST.format(bert=encoder, xlmr=xlmr))
    write_columns(folder / "en.conll", sentences(100))
    (folder / "raw.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(40, seed=1)))
    teach_language(xlmr, (folder / "raw.txt").read_text())
    (folder / "zh.txt").write_text("\n".join(f"我去北京了{'我' * i} Lima" for i in range(30)))
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def train(denkd, folder, out):
    def train(*more, target="raw.txt"):
        data = ("--source", folder / "en.conll", "--target", folder / target, "--lang", "cy")
        method = ("--method", folder / "best.cfg", "--training.max_steps", 10, *QUICK)
        return denkd("train", *data, *method, "--output", out, *more)

    return train


@pytest.mark.parametrize(
    ("losses", "student", "shares"),
    [
        ((2.0, 2.0 - np.log(3) / 1.5, 9.0), "b", [0.25, 0.75, 0]),
        ((4.8, 2.4, 2.4), "b", [0, 0.5, 0.5]),
        ((4.0, 4.0, 3.5), "a", [0.5, 0.5, 0]),  # the last could not learn the language
        ((2.0, None, 2.5), "a", [0.33, 0.33, 0.33]),
    ],
)
def test_votes_follow_the_loss_on_masked_words(losses, student, shares):
    read = {"sw": {name: Fluency(0.0, loss) for name, loss in zip("abc", losses, strict=True)}}
    ballot = vote(read, "ab", "abc", fixed=[2], most=0)
    assert (ballot.student, ballot.shares) == (student, {"sw": shares})
    assert sum(x > 0 for x in vote(read, "ab", "abc", fixed=[2], most=1).shares["sw"]) == 1


def test_the_students_encoder_must_read_every_language():
    read = {
        "de": {"a": Fluency(0.0, 1.0), "b": Fluency(0.0, 2.9)},
        "am": {"a": Fluency(0.9, 0.1), "b": Fluency(0.0, 3.1)},
    }
    ballot = vote(read, "ab", "ab", fixed=[], most=0)
    assert (ballot.student, ballot.foreign) == ("b", ["am"])
    assert ballot.shares == {"de": [1, 0], "am": [0, 1]}


def test_votes_weigh_the_mean_and_the_variance():
    votes = [SoftLabels(["LOC"], np.array([x]), np.zeros(1)) for x in ([1.0, 0, 0], [0, 1.0, 0])]
    soft = pooled(votes, np.array([[0.75], [0.25]]), ["LOC"], 1)
    assert (soft.probabilities.tolist(), soft.variance.tolist()) == ([[0.75, 0.25, 0]], [0.375])


def test_a_voter_has_no_say_in_a_label_that_it_lacks():
    places = SoftLabels(["LOC"], np.array([[1.0, 0, 0], [0.1, 0.9, 0]]), np.zeros(2))
    dates = SoftLabels(["DATE"], np.array([[0.2, 0.8, 0], [0.4, 0.6, 0]]), np.zeros(2))
    soft = pooled([places, dates], np.eye(2), ["LOC", "DATE"], 2)
    assert soft.probabilities == pytest.approx(np.array([[0.2, 0, 0, 0.8, 0], [0, 0.6, 0, 0.4, 0]]))
    assert not soft.variance.any()
    soft = pooled([places, dates], np.eye(2), ["LOC", "DATE"], 2, added={"DATE"})
    assert soft.probabilities[1] == pytest.approx([0.04, 0.36, 0, 0.6, 0])  # still 9 to 1


def test_the_student_takes_the_encoder_that_knows_the_language(train, out, cache, capsys):
    assert train() == 0
    said = capsys.readouterr().out
    assert "gets no teacher" in said and "The student is built on xlmr" in said
    assert ents(spacy.load(out / "model")("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
    assert b"Unigram" in (out / "model/ner/model").read_bytes()
    assert all(b"Unigram" in x.read_bytes() for x in cache.glob("teacher-*/teacher/model"))
    for config in ("model/config.cfg", "work/student.cfg"):
        assert "xlmr" in load_config(out / config)["paths"]["encoder"]
    assert "/bert" in (out / "method.cfg").read_text()  # it would choose again for another text
    assert train() == 0
    assert "nothing changed" in capsys.readouterr().out


def test_a_teacher_learns_only_the_languages_that_it_lacks(train, folder, capsys, monkeypatch):
    monkeypatch.setattr("spacy_denkd.runs.votes.KNOWN_BELOW", 3.8)  # its losses are 3.2 and 4.5
    assert train("--target", folder / "zh.txt", "--lang", "cy,zh", "--until", "student") == 0
    said = capsys.readouterr().out
    assert "Adapt it in cy" in said and "Learn the language in cy" not in said
    assert "Learn the language in zh" in said


def test_a_given_encoder_is_the_students(train, encoder, out):
    assert train("--encoder", encoder, "--teacher.training.max_steps", 50) == 0
    assert b"WordPiece" in (out / "model/ner/model").read_bytes()


def test_a_teacher_that_cannot_read_the_script_is_not_trained(train, folder, out, cache, capsys):
    assert train(target="zh.txt") == 0
    assert "of the words of cy, so it gets no teacher" in capsys.readouterr().out
    kinds = [b"Unigram" in x.read_bytes() for x in cache.glob("teacher-*/teacher/model")]
    assert kinds and all(kinds)
    assert ("Lima", "LOC") in ents(spacy.load(out / "model")("我去 Lima"))
    assert train("--gold", folder / "en.conll", target="zh.txt") == 0
    assert b"Unigram" in (out / "model/ner/model").read_bytes()


def test_too_little_memory_stops_the_run_before_it_trains(train, cache, monkeypatch):
    monkeypatch.setattr("spacy_denkd.runs.votes.KNOWN_BELOW", 99)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    assert 'XLM-R large" needs 0.001 GB of memory, and 0.0 are free' in train()
    assert not list(cache.glob("teacher-*"))


def test_the_model_is_stored_in_16_bits_and_tags_as_its_student(train, folder, out):
    assert train() == 0
    [student], model = out.glob("work/student-*"), out / "model"
    assert len(weights(model)[0]) < 0.6 * len(weights(student)[0])
    text = (folder / "raw.txt").read_text()
    nlp = spacy.load(model)
    assert ents(nlp(text)) == ents(spacy.load(student)(text))
    nlp.to_disk(out / "again")
    assert weights(out / "again") == weights(model)
    nlp.update(examples(nlp.vocab, 4), sgd=nlp.resume_training())
    nlp.to_disk(out / "tuned")
    uncertainty = [x(text)._.uncertainty for x in (nlp, spacy.load(out / "tuned"))]
    assert uncertainty[0] == uncertainty[1]
