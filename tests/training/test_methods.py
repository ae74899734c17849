"""What each method changes, seen in what its stages write."""

import numpy as np
import pytest
import spacy
import torch
from helpers import sentences, write_columns
from spacy.util import registry

import spacy_denkd
from spacy_denkd import DenkdError
from spacy_denkd.pipeline.targets import get_soft_labels


@pytest.fixture(scope="module")
def train(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("methods")
    write_columns(folder / "en.conll", sentences(60))
    for seed in (1, 2):
        write_columns(folder / f"{seed}.conll", sentences(40, seed))

    def train(method, target=1, **settings):
        overrides = {f"components.{x}.model.tok2vec.frozen_layers": 1 for x in ("teacher", "ner")}
        overrides.update({"training.max_steps": 3, "training.batcher.target_size": 8})
        files = (folder / "en.conll", folder / f"{target}.conll")
        output = folder / f"{str(method).rpartition('/')[2]}-{target}"
        settings.update(encoder=encoder, cache=folder / "cache", overrides=overrides)
        return spacy_denkd.train(*files, "cy", output, method=str(method), **settings)

    return train


def teacher_of(result):
    return (result.teacher / "teacher/model").read_bytes()


def lessons(result):
    """The docs, targets and doubts that the run's student learnt from."""
    [labels] = result.model.parent.glob("work/labels*.zip")
    config = spacy.load(result.model).config["corpora"]["train"]
    corpus = registry.resolve({"corpus": {**config, "path": str(labels)}})["corpus"]
    examples = list(corpus(spacy.blank("xx")))
    _, targets, doubts = zip(*(get_soft_labels(eg.reference) for eg in examples), strict=True)
    return [eg.predicted for eg in examples], np.concatenate(targets), np.concatenate(doubts)


def heads(model, docs):
    [(_, component)] = spacy.load(model).pipeline
    return torch.as_tensor(component.model.predict(docs)).softmax(dim=-1).numpy()


def test_ftdt_is_the_source_teachers_first_head_whatever_the_target(train):
    result = train("ftdt")
    assert teacher_of(result) == teacher_of(train("ftdt", target=2)) != teacher_of(train("denkd"))
    assert not list(result.model.parent.glob("work/labels*"))
    docs = lessons(train("denkd"))[0]
    assert heads(result.model, docs)[:, 0] == pytest.approx(heads(result.teacher, docs)[:, 0])
    steps = {
        spacy.load(x.teacher).config["training"]["max_steps"] for x in (result, train("denkd"))
    }
    assert steps == {3}


def test_single_ts_distils_the_ftdt_model_without_weights(train):
    docs, targets, doubts = lessons(train("single-ts"))
    assert targets == pytest.approx(heads(train("ftdt").model, docs)[:, 0], abs=1e-5)
    assert not doubts.any()


def test_no_rl_adapts_without_the_discrepancy(train):
    ours, whole = (spacy.load(train(x).teacher).get_pipe("teacher") for x in ("no-rl", "denkd"))
    assert (ours.discrepancy_weight, ours.prior_weight) == (0, whole.prior_weight)
    assert teacher_of(train("no-rl")) != teacher_of(train("denkd"))
    assert lessons(train("no-rl"))[2].all()


def test_the_other_ablations_each_change_one_thing_that_the_student_reads(train):
    docs, mean, variance = lessons(train("denkd"))
    first, second = heads(train("denkd").teacher, docs).transpose(1, 0, 2)
    expected = {
        "no-ud": (mean, 0 * variance),
        "tcd": (mean, np.abs(first - second).sum(axis=1)),
        "oi": ((first + second) / 2, variance),
    }
    students = {(train("denkd").model / "ner/model").read_bytes()}
    for method, (targets, doubts) in expected.items():
        result = train(method)
        assert teacher_of(result) == teacher_of(train("denkd"))
        assert lessons(result)[1] == pytest.approx(targets, abs=1e-5)
        assert lessons(result)[2] == pytest.approx(doubts, abs=1e-5)
        students.add((result.model / "ner/model").read_bytes())
    assert len(students) == 4


def test_a_new_method_is_one_file(train, tmp_path):
    path = tmp_path / "no-prior.cfg"
    path.write_text(
        "[method]\ndistil = true\n[overrides]\nadapt.components.teacher.prior_weight = 0"
    )
    assert spacy.load(train(path).teacher).get_pipe("teacher").prior_weight == 0
    for text in ("distil = true", "[method]\ndistil = yes\n[overrides]", "[method]\n[overrides]"):
        path.write_text(text)
        with pytest.raises(DenkdError, match="is not a method"):
            train(path)
    with pytest.raises(DenkdError, match="one of: denkd, ftdt, no-rl, no-ud, oi, single-ts, tcd"):
        train("rikd")
    with pytest.raises(DenkdError, match="ftdt trains no student"):
        train("ftdt", student="student-small")
