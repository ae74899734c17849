"""What an earlier release stored still opens."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from helpers import ROOT, ents, examples
from releases.make import METHOD, predictions, soft_labels, surface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    """The test runs in a copy of the release's folder."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    for path in Path("encoder").iterdir():
        os.utime(path, ns=(0, 0))
    return srsly.read_json("expected.json")


def trained(folder):
    files = ("**/config.cfg", "work/*.zip")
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


def test_a_stored_run_is_scored_and_keeps_its_model_when_it_trains_again(expected, denkd):
    assert denkd("evaluate", "run", "en.conll", "--json", "scores.json") == 0
    assert len(srsly.read_json("scores.json")["models"]) == 3
    before = predictions("run/model")
    assert denkd(*expected["commands"]["run"]) == 0
    assert predictions("run/previous-model") == before
    assert ("Luis", "PER") in ents(spacy.load("run/model")("we met Luis"))


def test_a_stored_experiment_keeps_its_scores_and_trains_nothing(expected, denkd):
    results, command = "experiment/results.json", expected["commands"]["experiment"]
    scores, before = srsly.read_json(results), trained("experiment")
    Path("mine.cfg").write_text(METHOD)  # the step in CHANGELOG.md
    for _ in range(2):
        assert denkd(*command) == 0
        assert trained("experiment") == before
        for key in ("f1", "cells", "differences", "teachers"):
            assert srsly.read_json(results)[key] == scores[key]
    assert not Path("experiment/results-format-1.json").exists()


def test_its_scores_stand_for_no_other_settings_and_wait_for_their_own(expected, denkd, capsys):
    command = [x.replace(",mine.cfg", "") for x in expected["commands"]["experiment"]]
    assert denkd(*command, "--student.training.max_steps", 4) == 0
    assert "Kept the score" not in capsys.readouterr().out
    before = trained("experiment")
    assert denkd(*command) == 0
    assert trained("experiment") == before


def test_a_name_that_is_gone_has_its_step_in_the_changelog(expected):
    then, now = expected["surface"], surface(srsly.read_yaml(ROOT / "project.yml"))
    for command, flags in then.pop("flags").items():
        assert [flag for flag in flags if flag not in now["flags"][command]] == []
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    for kind, names in then.items():
        assert [x for x in names if x not in now[kind] and f"`{x}`" not in changelog] == []
