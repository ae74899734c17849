"""Several teachers: their votes, and the student's encoder."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import spacy
import torch
from helpers import QUICK, ents, examples, save_encoder, sentences, weights, write_columns
from spacy.util import load_config

from spacy_denkd.nn.losses import soft_labels
from spacy_denkd.stages.votes import sureness

BEST = """[overlay]
on = "best.cfg"

[settings]
encoder = "{bert}"

[stages]
teacher_xlmr = {{"encoder": "{xlmr}"}}
masked_words_xlmr = {{"encoder": "{xlmr}"}}
teacher_large = {{"encoder": "{xlmr}", "gigabytes": 0.001}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("teachers")
    xlmr = save_encoder(folder / "xlmr", "xlm-roberta")
    (folder / "best.cfg").write_text(BEST.format(bert=encoder, xlmr=xlmr))
    write_columns(folder / "en.conll", sentences(100))
    (folder / "raw.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(40, seed=1)))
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


def test_sureness_is_that_of_names_so_a_teacher_that_finds_none_has_next_to_none():
    assert sureness(np.array([[0.2, 0.6, 0.2], [0.8, 0.1, 0.1]])) == pytest.approx(0.5)
    assert sureness(np.array([[0.999, 0.001, 0]] * 9)) == pytest.approx(0.001)


def test_votes_weigh_the_mean_and_the_variance():
    predictions = torch.tensor([[[1.0, 0], [0, 1]]])
    mean, variance = soft_labels(predictions, torch.tensor([0.75, 0.25]))
    assert (mean.tolist(), variance.tolist()) == ([[0.75, 0.25]], [0.375])


def test_a_poor_teacher_is_outvoted_and_the_student_takes_the_others_encoder(train, out, capsys):
    poor = ("--teacher.training.max_steps", 1, "--teacher_xlmr.training.max_steps", 100)
    assert train(*poor) == 0
    said = capsys.readouterr().out
    assert "has 0% of the vote" in said and "starts from the teacher on xlmr" in said
    assert ents(spacy.load(out / "model")("Luis left Oslo")) == [
        ("Luis", "PER"),
        ("Oslo", "LOC"),
    ]
    assert b"Unigram" in (out / "model/ner/model").read_bytes()
    for config in ("model/config.cfg", "work/student.cfg"):
        assert "xlmr" in load_config(out / config)["paths"]["encoder"]
    assert train(*poor) == 0
    assert "nothing changed" in capsys.readouterr().out


def test_a_given_encoder_is_the_students(train, encoder, out):
    assert train("--encoder", encoder, "--teacher.training.max_steps", 50) == 0
    assert b"WordPiece" in (out / "model/ner/model").read_bytes()


def test_a_teacher_that_cannot_read_the_script_is_not_trained(train, folder, out, cache, capsys):
    assert train(target="zh.txt") == 0
    assert "of the target's words, so it gets no teacher" in capsys.readouterr().out
    kinds = [b"Unigram" in x.read_bytes() for x in cache.glob("teacher-*/teacher/model")]
    assert kinds == [True, True]
    assert ("Lima", "LOC") in ents(spacy.load(out / "model")("我去 Lima"))
    assert train("--gold", folder / "en.conll", target="zh.txt") == 0
    assert b"Unigram" in (out / "model/ner/model").read_bytes()


def test_too_little_memory_stops_the_run_before_it_trains(train, cache, monkeypatch):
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
