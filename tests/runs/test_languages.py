"""One student for several languages."""

import re
import shlex
from collections import Counter

import pytest
import spacy
import srsly
from helpers import QUICK, ents, sentences, weights
from spacy.util import load_config, registry

from spacy_denkd.corpora.store import read_meta
from spacy_denkd.runs.configuring import configure
from spacy_denkd.runs.methods import load_method

SIZES = {"es": 120, "pt": 80, "sw": 12}


@pytest.fixture
def train(denkd, encoder, uner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["Body; Language"]
    for lang, size in SIZES.items():
        texts = [f"{' '.join(x)} {lang} {i}" for i, (x, _) in enumerate(sentences(size, lang))]
        texts = [text.replace(" .", "") for text in texts]
        (tmp_path / f"{lang}.txt").write_text("\n".join(texts))
        rows += [f"{text}; {lang.upper()}" for text in texts]
    (tmp_path / "all.csv").write_text("\n".join(rows))
    options = ("--encoder", encoder, "--uner", uner, "--training.max_steps", 3, *QUICK)
    return lambda *more: denkd("train", *options, "--max-target", 50, "--output", "out", *more)


def test_each_language_is_sampled_labelled_and_reported_alone(train, tmp_path, capsys):
    targets = [x for lang in SIZES for x in ("--target", f"{lang}.txt")]
    assert train(*targets, "--lang", "es,pt,sw", "--zero-shot") == 0
    assert "Left out pt_bosque" in capsys.readouterr().out
    nlp, work = spacy.load("out/model"), tmp_path / "out/work"
    assert (nlp.meta["name"], nlp.meta["languages"]) == ("denkd_multi", [*SIZES])
    assert ents(nlp("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
    sizes = {x.name[7:9]: read_meta(x)["docs"] for x in work.glob("labels_*.zip")}
    assert sizes == {"es": 50, "pt": 50, "sw": 12}
    assert not list(work.glob("adapt_*-*"))  # a teacher for each would fill the disk
    config = load_config(work / "student.cfg", interpolate=True)["corpora"]["train"]
    read = registry.resolve({"corpus": config})["corpus"](nlp)
    assert Counter(x.reference[-2].lower_ for x in read) == {"es": 50, "pt": 50, "sw": 24}
    report = (tmp_path / "out/report.html").read_text()
    assert re.findall(r"<bdi>(es|pt|sw)</bdi></th>\s*<td>(\d+)", report) == [
        (lang, str(size)) for lang, size in sorted(sizes.items())
    ]

    first, seconds = weights("out/model"), srsly.read_json("out/denkd-run.json")["seconds"]
    assert {"adapt", "adapt_es", "adapt_pt", "adapt_sw"} < seconds.keys()
    for same in (
        ("--target", "{lang}.txt", "--lang", "es, pt, sw"),
        ("--target", "all.csv", "--text-column", "body", "--lang-column", "language"),
    ):
        assert train(*same, "--zero-shot") == 0
        assert "nothing changed" in capsys.readouterr().out and weights("out/model") == first


def test_lang_chooses_among_the_columns_languages(train):
    column = ("--target", "all.csv", "--text-column", "body", "--lang-column", "language")
    assert train(*column, "--lang", "sw") == 0
    assert spacy.load("out/model").meta["name"] == "denkd_sw"
    assert 'no text in "ha"' in train(*column, "--lang", "sw,ha")


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ("--target data --lang no,zh-yue", "data:no"),
        ("--target data:validation --lang no", "data:no:validation"),
        ("--target {lang}.txt --lang sw", "sw.txt"),
    ],
)
def test_the_command_that_a_run_suggests_tags_its_text(
    train, denkd, wikiann, options, read, tmp_path, capsys
):
    (tmp_path / "data").symlink_to(wikiann)
    assert train(*options.split()) == 0
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert command[:4] == ["denkd", "annotate", "out/model", read]
    assert denkd(*command[1:]) == 0
    assert "Oslo" in (tmp_path / "entities.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target es.txt --lang es,pt", "2 languages, and --target is given 1 time"),
        ("--target es.txt --target pt.txt --lang es,ES", "a language twice"),
        ("--target all.csv --text-column body --lang-column idioma", 'line 2: .* "idioma"'),
        ("--target all.csv --text-column language --lang-column body", "not a language code"),
    ],
)
def test_languages_that_do_not_fit_the_text_are_refused(train, options, message, tmp_path):
    assert re.search(message, train(*options.split()))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("even", "steps"), [(True, 110 + 440), (False, 495)])
def test_each_language_gets_the_steps_of_its_own_student(even, steps):
    stage = configure(load_method("prose")).stages["student"]
    stage.config["corpora"]["train"]["even"] = even
    stage.scale_steps({"labels": 1000, "labels 2": 8000})  # 220 steps are for 4,000
    assert stage.config["training"]["max_steps"] == steps
