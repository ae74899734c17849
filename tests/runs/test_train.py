"""`denkd train` and the function behind it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from zipfile import ZipFile

import numpy as np
import pytest
import spacy
from filelock import FileLock
from helpers import QUICK, ROOT, ents, flags, save_encoder, sentences, weights, write_columns

import spacy_denkd
from spacy_denkd import DenkdError
from spacy_denkd.formats import read_docs
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.stages import labelling, soft_labels, training

OUTPUTS = ("../user cache/teacher-*", "teacher", "work/labels-*.zip", "model", "report.html")
# The teacher has to learn something, or the run fails.
BRIEF = {"training.max_steps": 2, "teacher.training.max_steps": 25}
BRIEF["teacher.training.optimizer.head_learn_rate.rate"] = 0.02
FROM_NOTHING = {"student.training.max_steps": 30}
FROM_NOTHING["student.training.optimizer.head_learn_rate.rate"] = 0.01


def write_text(path, count, seed=0):
    path.write_text("\n".join(" ".join(words) for words, _ in sentences(count, seed)))
    return path


def stamps(folder):
    return [max(x.stat().st_mtime_ns for x in folder.glob(name)) for name in OUTPUTS]


def corpus_of(folder, name):
    return list(read_docs(folder / f"work/{name}.spacy", blank_pipeline()))


@pytest.fixture
def train(tmp_path, encoder, cache):
    write_columns(tmp_path / "en.conll", sentences(60))
    write_text(tmp_path / "raw.txt", 40, seed=1)

    def train(**changes):
        settings = {"source": tmp_path / "en.conll", "target": tmp_path / "raw.txt", "lang": "cy"}
        settings.update(output=tmp_path / "out", encoder=encoder, overrides=BRIEF)
        return spacy_denkd.train(**settings | changes)

    return train


def test_several_files_become_a_working_pipeline(denkd, encoder, tmp_path, capsys):
    rows = list(sentences(200))
    write_columns(tmp_path / "a.conll", rows[:100])
    (tmp_path / "b.jsonl").write_text(
        "\n".join(json.dumps({"tokens": words, "ner_tags": tags}) for words, tags in rows[100:])
    )
    targets = [write_text(tmp_path / f"{seed}.txt", 30, seed) for seed in (1, 2)]
    out = tmp_path / "my $run [1]"
    arguments = ["--source", tmp_path / "a.conll", "--source", tmp_path / "b.jsonl"]
    arguments += ["--target", targets[0], "--target", targets[1], "--lang", "zh-yue"]
    assert denkd("train", *arguments, "--output", out, "--encoder", encoder, *QUICK) == 0

    nlp = spacy.load(out / "model")
    assert (nlp.pipe_names, nlp.meta["name"]) == (["ner", "sentences"], "denkd_zh_yue")
    assert nlp("we met Luis. We left Oslo").ents[-1].sent.text == "We left Oslo"
    assert ents(nlp("Luis saw Nautilus")) == [("Luis", "PER"), ("Nautilus", "SHIP")]
    assert str(tmp_path) not in (out / "model/config.cfg").read_text()
    assert spacy.load(out / "teacher").get_pipe_meta("teacher").factory == "denkd_teacher"
    assert "Nautilus" in (out / "report.html").read_text(encoding="utf-8")

    train, dev = corpus_of(out, "train"), corpus_of(out, "dev")
    assert len(dev) == round(len({" ".join(words) for words, _ in rows}) / 10)
    assert {doc.text for doc in train}.isdisjoint(doc.text for doc in dev)
    before_training = capsys.readouterr().out.split("Its F1")[0]
    ships = [sum(e.label_ == "SHIP" for doc in docs for e in doc.ents) for docs in (train, dev)]
    assert ["SHIP", *map(str, ships)] in [line.split() for line in before_training.splitlines()]
    assert "Expect this to take about" in before_training


def test_the_student_is_calibrated_on_the_development_text(train, tmp_path):
    rows = [(w, tags if i % 2 else ["O"] * len(w)) for i, (w, tags) in enumerate(sentences(60, 3))]
    write_columns(tmp_path / "dev.conll", rows)
    overrides = {name[2:]: value for name, value in zip(QUICK[::2], QUICK[1::2], strict=True)}
    result = train(dev=tmp_path / "dev.conll", overrides=BRIEF | overrides)
    [entity] = spacy.load(result.model)("Luis").ents
    assert entity._.confidence < 0.8


def test_changed_inputs_redo_what_depends_on_them(train, tmp_path):
    def redone(**changes):
        before = stamps(tmp_path / "out")
        train(**changes)
        return [old != new for old, new in zip(before, stamps(tmp_path / "out"), strict=True)]

    first = train()
    assert train() == first
    path = tmp_path / "en.conll"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert redone() == [False] * 5
    assert redone(overrides={"student.training.max_steps": 3, **BRIEF}) == [False] * 3 + [True] * 2
    assert redone(samples=2) == [False] * 2 + [True] * 3
    write_text(tmp_path / "raw.txt", 41, seed=1)
    assert redone() == [False] + [True] * 4
    path.write_text(path.read_text().replace("SHIP", "BOAT"))
    assert redone() == [True] * 5
    assert "BOAT" in spacy.load(first.model).get_pipe("ner").labels
    assert len(list((tmp_path / "out/work").glob("labels*"))) == 1


def test_new_vectors_another_precision_or_new_code_redo_a_stage(train, tmp_path, monkeypatch):
    vectors = spacy.blank("xx")

    def is_redone():
        before = stamps(tmp_path / "out")[3] if (tmp_path / "out").exists() else None
        train(overrides={**BRIEF, "student.paths.vectors": str(tmp_path / "vectors")})
        return stamps(tmp_path / "out")[3] != before

    for word in ("Lima", "Oslo"):
        vectors.vocab.set_vector(word, np.ones(4, dtype="f"))
        vectors.to_disk(tmp_path / "vectors")
        assert is_redone()
    assert not is_redone()
    monkeypatch.setattr(labelling.LabellingStage, "version", 1000)
    assert is_redone()
    monkeypatch.setattr(training, "arithmetic", lambda gpu_id: "another")
    assert is_redone()


def test_a_student_gets_the_encoder_that_its_config_names(train, tmp_path):
    other = save_encoder(tmp_path / "other", "xlm-roberta")
    result = train(overrides={**BRIEF, **FROM_NOTHING, "student.paths.encoder": str(other)})
    kinds = [
        b"Unigram" in next(x.glob("*/model")).read_bytes() for x in (result.teacher, result.model)
    ]
    assert kinds == [False, True]  # the tokenizer of XLM-R


def test_the_papers_configs_train_no_teacher_that_nothing_reads(train, tmp_path):
    rates = {"training.max_steps": 12, "training.optimizer.head_learn_rate.rate": 0.02}
    result = train(configs=ROOT / "configs/paper", overrides=rates)
    assert result.source_teacher is None
    assert not list(tmp_path.glob("user cache/teacher*"))
    for model in (result.teacher, result.model):
        _, component = spacy.load(model).pipeline[0]
        assert (component.decoding, component.labels) == ("argmax", ("LOC", "PER", "SHIP"))


def test_a_killed_run_resumes_from_its_last_shard(denkd, encoder, tmp_path, monkeypatch):
    write_columns(tmp_path / "en.conll", sentences(60))
    write_text(tmp_path / "raw.txt", 2000)
    arguments = ["train", "--source", "en.conll", "--target", "raw.txt", "--lang", "cy"]
    arguments += ["--encoder", str(encoder), "--samples", "20", *map(str, flags(BRIEF))]
    command = [sys.executable, "-m", "spacy_denkd", *arguments, "--output", "killed"]
    monkeypatch.chdir(tmp_path)
    out, pattern = tmp_path / "killed", "work/.labels*-shards/[!.]*"
    with subprocess.Popen(command, env={**os.environ, "OMP_NUM_THREADS": "1"}) as process:
        while len(list(out.glob(pattern))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    kept, teacher = len(list(out.glob(pattern))), (out / "teacher").stat().st_mtime_ns
    (out / ".model.partial/new").mkdir(parents=True)

    calls, sample = [], soft_labels.sample
    monkeypatch.setattr(soft_labels, "sample", lambda *a, **k: calls.append(1) or sample(*a, **k))
    assert denkd(*arguments, "--output", "killed") == 0
    resumed = len(calls)
    assert denkd(*arguments, "--output", "whole") == 0
    assert 0 < resumed == len(calls) - resumed - kept
    assert (out / "teacher").stat().st_mtime_ns == teacher
    assert not [path for path in out.rglob(".*") if path.is_dir()]
    assert weights(out / "model") == weights(tmp_path / "whole/model")


def test_steps_follow_the_amount_of_data(train, tmp_path):
    def steps(count):
        write_columns(tmp_path / "en.conll", sentences(count))
        overrides = {f"{stage}.training.max_steps": 1 for stage in ("adapt", "student")}
        overrides["teacher.training.optimizer.head_learn_rate.rate"] = 0.02
        result = train(overrides=overrides, dev=tmp_path / "en.conll")
        return spacy.load(result.source_teacher).config["training"]["max_steps"]

    assert [steps(10), steps(40)] == [20, 40]


def test_runs_share_a_cached_teacher_and_a_moved_run_stays_finished(train, tmp_path):
    first = train(cache=tmp_path / "cache")
    stamp = first.source_teacher.stat().st_mtime_ns
    second = train(cache=tmp_path / "cache", output=tmp_path / "other", lang="nl")
    assert second.source_teacher == first.source_teacher
    assert second.source_teacher.stat().st_mtime_ns == stamp
    stamp = first.model.stat().st_mtime_ns
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    assert train(cache=tmp_path / "cache", output=moved).model.stat().st_mtime_ns == stamp


def test_the_targets_labels_are_never_stored_and_its_size_is_capped(train, tmp_path):
    write_columns(tmp_path / "gold.conll", sentences(100, seed=7))
    train(target=tmp_path / "gold.conll", max_target=20)
    target = corpus_of(tmp_path / "out", "target")
    assert len({doc.text for doc in target}) == 20
    assert not any(doc.has_annotation("ENT_IOB") for doc in target)
    with ZipFile(next((tmp_path / "out/work").glob("labels*"))) as labels:
        assert json.loads(labels.read("meta.json"))["docs"] == 20


def test_long_texts_are_cut_and_most_text_without_a_name_is_left_out(train, tmp_path):
    long = (["Cabo", "Verde", "and"] * 200, ["B-LOC", "I-LOC", "O"] * 200)
    empty = [(["we", str(i)], ["O", "O"]) for i in range(30)]
    write_columns(tmp_path / "en.conll", [long, *empty])
    train(dev=tmp_path / "en.conll")
    docs = corpus_of(tmp_path / "out", "train")
    assert max(map(len, docs)) < 160
    assert [entity for doc in docs for entity in ents(doc)] == [("Cabo Verde", "LOC")] * 200
    assert sum(not doc.ents for doc in docs) == len(docs) / 2


def test_a_student_that_scores_nothing_fails_the_run(train, tmp_path):
    (tmp_path / "dev.conll").write_text("we B-LOC\nmet O\n")
    with pytest.raises(DenkdError, match="The student scores 0"):
        train(dev=tmp_path / "dev.conll")
    assert not (tmp_path / "out/model").exists()
    words = ("the", "and", "saw", "in", "left")
    (tmp_path / "none.txt").write_text("\n".join(f"{a} {b}" for a in words for b in words))
    with pytest.raises(DenkdError, match="finds no entity in the target text"):
        train(target=tmp_path / "none.txt")


def test_only_a_model_that_passes_the_checks_replaces_the_last_one(train, tmp_path):
    out, words = tmp_path / "out", ("the", "and", "saw", "in", "left")
    first = weights(train().model)
    second, report = weights(train(seed=1).model), (out / "report.html").read_bytes()
    (tmp_path / "none.txt").write_text("\n".join(f"{a} {b}" for a in words for b in words))
    (tmp_path / "dev.conll").write_text("we B-LOC\nmet O\n")
    for failing in [{"target": tmp_path / "none.txt"}, {"dev": tmp_path / "dev.conll"}] * 2:
        with pytest.raises(DenkdError, match=r"finds no entity|scores 0"):
            train(**failing)
        assert (weights(out / "previous-model"), weights(out / "model")) == (first, second)
    assert (out / "report.html").read_bytes() == report


def test_the_stored_method_repeats_the_run(train, tmp_path):
    first = train(output=tmp_path / "my $run", map={"SHIP": "$HIP"})
    again = spacy_denkd.train(method=first.model.with_name("method.cfg"), output=tmp_path / "again")
    assert weights(again.model) == weights(first.model)
    assert "$HIP" in spacy.load(again.model).get_pipe("ner").labels


def test_a_small_target_and_one_in_the_sources_language_are_warned_of(train, capsys):
    train()
    said = " ".join(capsys.readouterr().out.split("Its F1")[0].split())
    assert "The target has only" in said
    assert "both look like one language" in said


def test_a_folder_that_it_did_not_make_is_left_alone(train, tmp_path):
    (tmp_path / "out/model").mkdir(parents=True)
    with pytest.raises(DenkdError, match="did not make it"):
        train()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["model"]
    marker = tmp_path / "out/denkd-run.json"
    marker.write_text('{"format": 2}')
    with pytest.raises(DenkdError, match="Upgrade"):
        train()
    marker.write_text('{"format": 1}')
    with FileLock(tmp_path / "out/.denkd-lock"), pytest.raises(DenkdError, match="Another run"):
        train()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--source bad.conll", 'bad.conll, line 2: "X-LOC" is not a tag'),
        ("--source raw.txt", "raw.txt has no entities"),
        ("--source lower.conll", 'both "LOC" and "loc"'),
        ("--dev lower.conll", "lower.conll has the labels loc"),
        ("--target missing.txt", "missing.txt: No such file"),
        ("--target - --dev -", "Only one input"),
        ("--encoder ./nowhere", "Cannot load the encoder"),
        (
            "--target amharic.txt",
            'cannot read 100% of the target\'s words, such as "ሰላም".*xlm-roberta',
        ),
        ("--gold lower.conll", "Add --map loc=LOC"),
        ("--names stars.csv", "stars.csv matches 0 STAR"),
        ("--gold en.conll --method ftdt", "--gold needs a method that trains a student"),
        ("--ignore SHEEP", "Cannot ignore SHEEP"),
        ("--source-model ./nowhere", "Cannot load the model"),
        ("--lang ../x", "not a language code"),
        ("--configs .", "teacher.cfg is missing"),
        ("--training.max_step 3", 'the setting "training.max_step"'),
        ("--student.training.max_steps many", "student config is not valid"),
        ("--components.ner.decoding best", 'decoding is "best"'),
        ("--student.corpora.train.mend false", "Did you mean student.corpora.train.steps.mend"),
        ("--method ftdt --student.training.max_steps 3", "student, nothing is trained"),
        ("--method ftdt --training.batcher.target_size 3", "The method ftdt sets it"),
        ("--method no-prior --components.teacher.prior_weight 1", "The method no-prior sets it"),
        ("--method prose --adapt.components.teacher.frequent_share 0.3", "prior.weight is 0"),
        ("--method prose --tune.training.max_steps 3", "not made from the stage tune"),
        ("--student student-mini --student.paths.encoder x", "no setting takes that path"),
        ("--corpus more=raw.txt", 'no corpus "more"'),
        ("--until dawn", "one of: teacher, adapt"),
        ("--paths.train x", "sets its own paths"),
        ("--epochs 3", "--epochs is not an option"),
        ("other.txt", "follows no option"),
    ],
)
def test_a_fault_stops_it_before_it_writes(denkd, train, encoder, tmp_path, options, message):
    (tmp_path / "bad.conll").write_text("En O\nLima X-LOC\n")
    (tmp_path / "lower.conll").write_text("En O\nLima B-loc\n")
    (tmp_path / "stars.csv").write_text("Sol,STAR\n")
    (tmp_path / "amharic.txt").write_text("ሰላም ለአለም ሰላም", encoding="utf-8")
    arguments = ["--source", "en.conll", "--lang", "cy", "--output", "out"]
    arguments += [] if "amharic" in options else ["--target", "raw.txt"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert re.search(
            message, denkd("train", *arguments, "--encoder", encoder, *options.split())
        )
    assert not (tmp_path / "out").exists()


def test_smaller_students_learn_from_the_same_labels(train, tmp_path):
    overrides = dict(zip((name[2:] for name in QUICK[::2]), QUICK[1::2], strict=True))
    overrides["student.training.max_steps"] = 60
    train(student="student-cnn", overrides=overrides)
    before = stamps(tmp_path / "out")
    assert ents(spacy.load(tmp_path / "out/model")("we met Luis")) == [("Luis", "PER")]
    overrides["student.components.ner.model.tok2vec.depth"] = 1
    nlp = spacy.load(train(student="student-small", overrides=overrides).model)
    assert stamps(tmp_path / "out")[:3] == before[:3]
    assert len(nlp.get_pipe("ner").model.get_ref("tok2vec").shims[0].module.layers) == 1
    assert ents(nlp("we met Luis")) == [("Luis", "PER")]
    known = "one of: student, .*student-cnn, student-mini, .*student-small"
    with pytest.raises(DenkdError, match=known):
        train(student="tiny")


def test_the_mini_student_starts_from_an_encoder_of_its_own(train, tmp_path):
    overrides = dict(zip((name[2:] for name in QUICK[::2]), QUICK[1::2], strict=True))
    overrides["student.training.max_steps"] = 80
    own = save_encoder(tmp_path / "narrow", "xlm-roberta")
    overrides["student.components.ner.model.tok2vec.name"] = str(own)
    nlp = spacy.load(train(student="student-mini", overrides=overrides).model)
    assert "Unigram" in nlp.get_pipe("ner").model.get_ref("tok2vec").shims[0].piecer.tokenizer_json
    assert ents(nlp("we met Luis")) == [("Luis", "PER")]
