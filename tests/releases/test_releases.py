"""What an earlier release stored, and what was written against it, still works."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from helpers import ROOT, ents, examples
from releases.make import predictions, soft_labels, surface
from spacy.cli.train import train

import spacy_denkd

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    """The test runs in a copy of the release's folder."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    for path in Path("encoder").iterdir():
        os.utime(path, ns=(0, 0))
    return srsly.read_json("expected.json")


def stamps(folder):
    files = ("**/config.cfg", "work/*.zip", "work/*.json")
    return {path: path.stat().st_mtime_ns for name in files for path in Path(folder).glob(name)}


def test_pipelines_predict_the_same_before_and_after_they_are_saved_again(expected):
    for model, rows in expected["predictions"].items():
        spacy.load(model).to_disk("again")
        for place in (model, "again"):
            for found, row in zip(predictions(place), rows, strict=True):
                # A teacher sets no numbers. int8 products differ a little between CPUs.
                assert found == {**row, "numbers": pytest.approx(row["numbers"], abs=1e-3)}
        shutil.rmtree("again")


def test_a_stored_student_trains_further(expected):
    nlp = spacy.load("run/model")
    assert nlp.update(examples(nlp.vocab, 4), sgd=nlp.resume_training())["ner"] > 0


def test_soft_labels_read_the_same(expected):
    for found, stored in zip(soft_labels("labels.zip"), expected["soft_labels"], strict=True):
        assert all(map(np.allclose, found, stored))


def test_a_finished_run_and_experiment_train_nothing_again(expected, denkd):
    before, results = stamps("run") | stamps("experiment"), "experiment/results.json"
    scores = srsly.read_json(results)
    assert denkd(*expected["commands"]["run"]) == 0
    assert denkd(*expected["commands"]["experiment"]) == 0
    assert stamps("run") | stamps("experiment") == before
    for key in ("f1", "cells", "differences", "teachers"):
        assert srsly.read_json(results)[key] == scores[key]
    assert denkd("evaluate", "run", "en.conll", "--json", "scores.json") == 0
    assert len(srsly.read_json("scores.json")["models"]) == 3


def test_a_run_goes_on_from_its_stored_teacher(expected, denkd):
    before = stamps("run")
    assert denkd(*expected["commands"]["run"], "--student.training.max_steps", 4) == 0
    changed = [path for path, stamp in before.items() if stamps("run")[path] != stamp]
    assert changed == [Path("run/model/config.cfg")]
    assert ("Luis", "PER") in ents(spacy.load("run/model")("we met Luis"))


@pytest.mark.parametrize("method", ["mine.cfg", "configs/methods/ftdt.cfg"])
def test_its_configs_and_methods_train(expected, method):
    result = spacy_denkd.train(
        *("en.conll", "raw.txt", "cy", "new"),
        encoder="encoder",
        method=method,
        configs="configs",
        overrides={
            "training.max_steps": 2,
            "teacher.training.max_steps": 25,
            "teacher.training.optimizer.head_learn_rate.rate": 0.02,
        },
    )
    objectives = spacy.load(result.teacher).get_pipe("teacher").objectives
    assert objectives["prior"].weight == (0 if method == "mine.cfg" else 0.5)
    assert bool(list(Path("new/work").glob("labels*"))) == (method == "mine.cfg")
    assert spacy.load(result.model).get_pipe("ner").labels == ("LOC", "PER", "SHIP")


def test_spacy_train_takes_its_student_config(expected):
    paths = {"labels": "labels.zip", "teacher": "run/teacher", "dev": "run/work/dev.spacy"}
    overrides = {f"paths.{name}": path for name, path in paths.items()}
    overrides |= {"paths.encoder": "encoder", "components.ner.model.hidden_width": 32}
    train("configs/student.cfg", "new", overrides={**overrides, "training.max_steps": 2})
    assert ("Luis", "PER") in ents(spacy.load("new/model-last")("we met Luis"))


def test_its_flags_and_names_are_all_still_there(expected):
    then, now = expected["surface"], surface(srsly.read_yaml(ROOT / "project.yml"))
    for command, flags in then.pop("flags").items():
        assert [flag for flag in flags if flag not in now["flags"][command]] == []
    for kind, names in then.items():
        assert [name for name in names if name not in now[kind]] == []
