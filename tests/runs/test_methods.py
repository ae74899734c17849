"""What each method changes, seen in what its stages write."""

import numpy as np
import pytest
import spacy
import torch
from helpers import ROOT, ents, save_encoder, sentences, weights, write_columns
from spacy.util import registry
from spacy.vocab import Vocab

import spacy_denkd
from spacy_denkd import DenkdError
from spacy_denkd.corpora.store import read_soft_labels
from spacy_denkd.nn.pretrained import load_tokenizer
from spacy_denkd.pipeline.targets import get_soft_labels
from spacy_denkd.runs.configuring import configure
from spacy_denkd.runs.driver import plan
from spacy_denkd.runs.methods import load_method
from spacy_denkd.stages.base import Stage, Stored

ON = '[overlay]\non = "denkd.cfg"\n[stages]\n'


@pytest.fixture(scope="module")
def train(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("methods")
    write_columns(folder / "en.conll", sentences(60))
    for seed in (1, 2):
        write_columns(folder / f"{seed}.conll", sentences(40, seed))

    write_columns(folder / "tagged.conll", rows := list(sentences(10)))
    write_columns(folder / "scrambled.conll", [(x, ["B-SHIP"] * len(x)) for x, _ in rows])

    def train(method, target=1, **settings):
        overrides = {f"components.{x}.model.tok2vec.frozen_layers": 1 for x in ("teacher", "ner")}
        overrides["training.max_steps"] = 3
        overrides["teacher.training.max_steps"] = 25
        overrides["teacher.training.optimizer.head_learn_rate.rate"] = 0.02
        files = (folder / "en.conll", folder / f"{target}.conll")
        output = folder / f"{str(method).rpartition('/')[2]}-{target}"
        settings = {
            "encoder": encoder,
            "cache": folder / "cache",
            "overrides": overrides,
        } | settings
        return spacy_denkd.train(*files, "cy", output, method=str(method), **settings)

    train.folder = folder
    return train


def teacher_of(result):
    return weights(result.teacher)


def lessons(result):
    """The docs, targets and doubts that the run's student learnt from."""
    [labels] = result.model.parent.glob("work/labels*.zip")
    config = spacy.load(result.model).config["corpora"]["train"]
    corpus = registry.resolve({"corpus": {**config, "path": str(labels)}})["corpus"]
    examples = list(corpus(spacy.blank("xx")))
    stored = [get_soft_labels(example.reference) for example in examples]
    targets, doubts = [x.probabilities for x in stored], [x.variance for x in stored]
    return [eg.predicted for eg in examples], np.concatenate(targets), np.concatenate(doubts)


def mends(result):
    """The version of its mending step, if it has one."""
    step = spacy.load(result.model).config["corpora"]["train"]["steps"]["mend"]
    return bool(step) and step["@misc"][-2:]


def heads(model, docs):
    _, component = spacy.load(model).pipeline[0]
    return torch.as_tensor(component.model.predict(docs)).softmax(dim=-1).numpy()


def test_ftdt_is_the_source_teachers_first_head_whatever_the_target(train):
    result = train("ftdt")
    assert teacher_of(result) == teacher_of(train("ftdt", target=2)) != teacher_of(train("denkd"))
    assert not list(result.model.parent.glob("work/labels*"))
    docs = lessons(train("denkd"))[0]
    expected = pytest.approx(heads(result.teacher, docs)[:, 0], abs=1e-4)  # it is rounded
    assert heads(result.model, docs)[:, 0] == expected
    steps = {
        spacy.load(x.teacher).config["training"]["max_steps"] for x in (result, train("denkd"))
    }
    assert steps == {3}


def test_single_ts_distils_the_ftdt_model_without_weights(train):
    docs, targets, doubts = lessons(train("single-ts"))
    assert targets == pytest.approx(heads(train("ftdt").model, docs)[:, 0], abs=1e-4)
    assert not doubts.any()
    assert not mends(train("single-ts"))


def test_no_rl_weighs_the_labels_of_a_teacher_that_never_saw_the_target(train):
    assert teacher_of(train("no-rl")) == teacher_of(train("ftdt"))
    assert lessons(train("no-rl"))[2].all()


def test_each_addition_of_ours_can_be_taken_out_alone(train):
    assert teacher_of(train("no-mend")) == teacher_of(train("denkd"))
    assert teacher_of(train("no-prior")) == teacher_of(train("denkd-paper"))
    assert teacher_of(train("no-prior")) != teacher_of(train("denkd"))
    expected = {"denkd": "v3", "no-prior": "v3", "no-prune": "v1"}
    expected |= {"no-mend": False, "denkd-paper": False}
    assert {name: mends(train(name)) for name in expected} == expected


def test_the_other_ablations_each_change_one_thing_that_the_student_reads(train):
    docs, mean, variance = lessons(train("denkd-paper"))
    first, second = heads(train("denkd-paper").teacher, docs).transpose(1, 0, 2)
    expected = {
        "no-ud": (mean, 0 * variance),
        "tcd": (mean, np.abs(first - second).sum(axis=1)),
        "oi": ((first + second) / 2, variance),
    }
    students = {tuple(weights(train("denkd-paper").model))}
    for method, (targets, doubts) in expected.items():
        result = train(method)
        assert teacher_of(result) == teacher_of(train("denkd-paper"))
        assert lessons(result)[1] == pytest.approx(targets, abs=1e-5)
        assert lessons(result)[2] == pytest.approx(doubts, abs=1e-5)
        students.add(tuple(weights(result.model)))
    assert len(students) == 4


TWO_TEACHERS_TWO_ROUNDS = """
[overlay]
on = "denkd.cfg"

[stages]
other = {"@stages": "spacy-denkd.train.v1", "config": "teacher", "gold": "source"}
labels = {"models": ["adapt", "other"]}
again = {"@stages": "spacy-denkd.label.v1", "models": ["student"], "text": "target"}
calibrate = {"model": "second"}

[stages.second]
@stages = "spacy-denkd.train.v1"
config = "student"
start_from = "student"
soft = "again"

[overrides]
other.system.seed = 7
student.corpora.train.steps.targets = {
    "@misc": "spacy-denkd.select_targets.v1", "targets": "one-pass"}
"""


def test_a_second_teacher_and_a_second_round_are_a_config(train, tmp_path):
    (tmp_path / "two.cfg").write_text(TWO_TEACHERS_TWO_ROUNDS)
    result = train(tmp_path / "two.cfg")
    made = {x.name.split("-")[0]: x for x in result.model.parent.glob("work/[!.]*")}
    made["other"] = max(train.folder.glob("cache/teacher-*"), key=lambda x: x.stat().st_mtime_ns)
    [_, head], [_, second], [_, first] = map(
        weights, (result.model, made["second"], made["student"])
    )
    assert head == second != first
    docs, labels = zip(*read_soft_labels(made["labels"], Vocab()), strict=True)
    each = [heads(model, docs).mean(axis=1) for model in (result.teacher, made["other"])]
    assert each[0] != pytest.approx(each[1], abs=1e-3)
    together = np.concatenate([soft.arrays["one_pass"] for soft in labels])
    assert together == pytest.approx((each[0] + each[1]) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("distil = true", "is not valid"),
        ("[method]\ndistil = true\n[overrides]", "is not a method"),
        (ON + "[settings]\nepochs = 3", "faulty.cfg is not valid: .*epochs"),
        (
            ON + "[overrides]\nadapt.training.epochs = 3",
            'faulty.cfg overrides "adapt.training.epochs"',
        ),
        ('[overlay]\non = "dankd.cfg"', "neither beside it nor one of ours"),
        (ON + 'adapt = {"start_from": "tutor"}', '"tutor", which is not one of its stages'),
        (ON + 'teacher = {"start_from": "student"}', "stages read each other"),
        (ON + 'adapt = {"@stages": "train"}', "@stages must be one of: .*spacy-denkd.train.v1"),
        (ON + 'adapt = {"silver": "target"}', r"\[stages.adapt\].*silver"),
        (ON + 'labels = {"models": []}', '"Label the target" has no model'),
        (ON + 'adapt = {"config": "mine.cfg"}', "mine.cfg is missing"),
    ],
)
def test_a_faulty_method_is_refused(train, tmp_path, text, message):
    (tmp_path / "faulty.cfg").write_text(text)
    with pytest.raises(DenkdError, match=message):
        train(tmp_path / "faulty.cfg")


def test_each_further_encoder_gets_a_teacher_that_labels_with_the_first(train, encoder, tmp_path):
    other = save_encoder(tmp_path / "other", "xlm-roberta")
    result = train("oi", target=2, encoder=[encoder, other])
    [second] = result.model.parent.glob("work/adapt_2-*")
    assert b"Unigram" in (second / "teacher/model").read_bytes()
    assert b"Unigram" not in (result.model / "ner/model").read_bytes()
    docs, targets, _ = lessons(result)
    each = [heads(model, docs).mean(axis=1) for model in (result.teacher, second)]
    assert np.mean(np.isclose(targets, (each[0] + each[1]) / 2, atol=1e-5)) > 0.9  # some are mended
    assert ents(spacy.load(second)("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
    with pytest.raises(DenkdError, match="Give one --encoder"):
        train("ftdt", encoder=[encoder, other])


TWO_SOURCES_TWO_ENCODERS_TWO_ROUNDS = """
[corpora]
english = ["{english}"]
boats = ["{boats}"]
news = ["{news}"]

[stages]
bert = {{"@stages": "spacy-denkd.train.v1", "config": "teacher", "gold": ["english", "boats"]}}
xlmr = {{"like": "bert", "encoder": "{other}"}}
labels = {{"@stages": "spacy-denkd.label.v1", "models": ["bert", "xlmr"],
    "text": ["target", "news"]}}
student = {{"@stages": "spacy-denkd.train.v1", "config": "student",
    "start_from": "xlmr", "soft": ["labels"]}}
again = {{"@stages": "spacy-denkd.label.v1", "models": ["student"], "text": "target"}}
second = {{"like": "student", "start_from": "student", "soft": ["labels", "again"]}}

[overrides]
bert.training.max_steps = 60
bert.training.optimizer.head_learn_rate.rate = 0.02
"""


def test_two_sources_two_encoders_and_a_second_round_are_one_config(train, tmp_path, cache):
    dated = [(x, ["B-DATE" if w == "today" else "O" for w in x]) for x, _ in sentences(30, 3)]
    boats = write_columns(tmp_path / "boats.conll", dated)
    files = {"english": train.folder / "en.conll", "boats": boats, "news": train.folder / "2.conll"}
    other = save_encoder(tmp_path / "other", "xlm-roberta")
    text = TWO_SOURCES_TWO_ENCODERS_TWO_ROUNDS.format(**files, other=other)
    (tmp_path / "mine.cfg").write_text(text)
    result = train(tmp_path / "mine.cfg", overrides={}, cache=cache)
    nlp, work = spacy.load(result.model), result.model.with_name("work")
    assert nlp.get_pipe("ner").labels == ("DATE", "LOC", "PER", "SHIP")
    assert ents(nlp("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
    assert b"Unigram" in (result.model / "ner/model").read_bytes()
    kinds = [b"Unigram" in x.read_bytes() for x in cache.glob("teacher-*/teacher/model")]
    assert sorted(kinds) == [False, True]
    config = spacy.util.load_config(work / "second.cfg", interpolate=True)
    corpus = registry.resolve({"corpus": config["corpora"]["train"]})["corpus"]
    sizes = [len(list(read_soft_labels(path, Vocab()))) for path in work.glob("*.zip")]
    assert len(list(corpus(nlp))) == sum(sizes) and max(sizes) > 1.5 * min(sizes)


def test_a_smaller_student_keeps_the_methods_recipe():
    def student(size):
        method = load_method("prose").with_settings(student=size)
        return configure(method).stages["student"].resolved

    usual, small, mini = map(student, ("student", "student-small", "student-mini"))
    assert small["corpora"] == usual["corpora"]
    assert small["components"]["ner"]["objectives"] == usual["components"]["ner"]["objectives"]
    encoder = small["components"]["ner"]["model"]["tok2vec"]
    assert (encoder["depth"], encoder["plain_text"]) == (5, True)
    steps = [name for name, step in mini["corpora"]["train"]["steps"].items() if step]
    assert steps == ["mend", "source", "swap", "recase"]


def test_a_key_follows_the_settings_however_they_are_written(encoder, tmp_path, monkeypatch):
    def key(method="denkd", place=encoder, **overrides):
        run = configure(load_method(method).with_settings(encoder=place, overrides=overrides))
        given = {name: Stored(tmp_path, name) for name in ("source", "dev", "target")}
        return plan(run, given, tmp_path).last.key

    monkeypatch.chdir(encoder.parent)
    assert key() == key(place=encoder.name) == key(**{"training.optimizer.L2": 0.01})
    assert key() != key("no-prior") == key(**{"adapt.components.teacher.prior_weight": 0.0})
    assert key("prose") != key("prose", **{"student.corpora.train.steps.mend": None})


def test_a_method_must_exist_and_fit_its_student(train):
    with pytest.raises(DenkdError, match=r"one of: .*denkd, .*ftdt"):
        train("tri-training")
    with pytest.raises(DenkdError, match="ftdt trains no student"):
        train("ftdt", student="student-small")


def test_each_rival_trains_its_own_student(train):
    students = {tuple(weights(train(x).model)) for x in ("single-ts", "denkd-paper")}
    for method in ("advpicker", "rikd", "dualner", "msd", "prokd"):
        result = train(method)
        students.add(tuple(weights(result.model)))
        assert ents(spacy.load(result.model)("Luis left Oslo"))
    assert len(students) == 7


@pytest.mark.parametrize("path", sorted((ROOT / "configs/methods").iterdir()), ids=lambda x: x.stem)
def test_no_stage_of_any_method_sees_the_targets_labels(train, path, encoder, monkeypatch):
    """The stages read only their configs and these files, so equal files give equal weights."""

    class Stopped(Exception):
        pass

    def finish(stage):
        raise Stopped

    monkeypatch.setattr(Stage, "finish", finish)
    # These would download the encoders that a method names, and ask for their memory.
    for name in ("estimate_seconds", "check_encoders", "check_memory"):
        monkeypatch.setattr(f"spacy_denkd.runs.train.{name}", lambda *_: {})
    monkeypatch.setattr("spacy_denkd.runs.votes.load_masked", lambda _: None)
    monkeypatch.setattr("spacy_denkd.runs.votes.load_tokenizer", lambda _: load_tokenizer(encoder))
    stored, is_mixed = [], "wikiann" in path.stem
    for target in ("tagged", "scrambled"):
        with pytest.raises(Stopped):
            files = {"wikiann_source": "en", "wikiann_target": target} if is_mixed else {}
            train(
                path.stem, target, corpus={k: train.folder / f"{x}.conll" for k, x in files.items()}
            )
        files = sorted((train.folder / f"{path.stem}-{target}").glob("work/*.spacy"))
        stored.append([file.read_bytes() for file in files])
    assert (
        stored[0] == stored[1]
        and len(stored[0]) == (2 if path.stem == "ftdt" else 3) + 2 * is_mixed
    )


RIKD_THAT_KEEPS_ALL = """
[overlay]
on = "rikd.cfg"

[stages]
calibrate = {"model": "student"}

[overrides]
student.components.ner.objectives.distillation.loss = {
    "@misc": "spacy-denkd.reinforced_distillation.v1", "steps": 3, "warmup": 1.0}
"""


def test_a_round_of_rikd_that_keeps_everything_is_single_ts(train, tmp_path):
    (tmp_path / "plain.cfg").write_text(RIKD_THAT_KEEPS_ALL)
    assert weights(train(tmp_path / "plain.cfg").model) == weights(train("single-ts").model)


def test_a_teachers_further_heads_are_saved_and_label_the_text(train):
    result = train("msd")
    first, then = (
        spacy.load(x).get_pipe("teacher").objectives["layers"].loss.weights["0.weight"]
        for x in (result.source_teacher, result.teacher)
    )
    assert 0 < (then - first).abs().max() < 0.01
    [labels] = result.model.parent.glob("work/labels*.zip")
    for doc, soft in read_soft_labels(labels, Vocab(), {"layers"}):
        assert soft.arrays["layers"].sum(axis=2) == pytest.approx(np.ones((len(doc), 1)))


def test_a_source_of_running_text_gets_the_method_for_it(tmp_path, capsys):
    plain = [(["we", "left", "today", "."], ["O"] * 4)] * 20
    source = write_columns(tmp_path / "en.conll", [*sentences(100), *plain])
    target = write_columns(tmp_path / "cy.conll", sentences(30, seed=1))
    encoder = save_encoder(tmp_path / "encoder", head=True)
    overrides = {"training.max_steps": 3, "teacher.training.max_steps": 60}
    overrides["teacher.training.optimizer.head_learn_rate.rate"] = 0.02
    overrides["components.masked_words.known_below"] = 0
    settings = {"encoder": [encoder, encoder], "overrides": overrides}
    result = spacy_denkd.train(source, target, "cy", tmp_path / "run", **settings)
    assert "the method is prose" in capsys.readouterr().out
    assert len(list(tmp_path.glob("run/work/masked_words*-*"))) == 2
    first, last = (
        spacy.load(x).pipeline[0][1].model.get_ref("tok2vec").shims[0].module.pieces.weight
        for x in (result.source_teacher, result.model)
    )
    assert not torch.equal(first, last)
    assert ents(spacy.load(result.model)("we met luis in oslo")) == [
        ("luis", "PER"),
        ("oslo", "LOC"),
    ]
