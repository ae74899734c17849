import random
from importlib.metadata import version

import pytest
import spacy
from filelock import FileLock
from helpers import ents, python, sentences
from spacy.tokens import DocBin
from spacy.vocab import Vocab


def test_convert_writes_a_docbin(denkd, tmp_path):
    (tmp_path / "a.conll").write_text("En O\nLima B-LOC\n")
    assert denkd("convert", tmp_path / "a.conll", tmp_path / "new/a.spacy", "--lang", "cy") == 0
    [doc] = DocBin().from_disk(tmp_path / "new/a.spacy").get_docs(Vocab())
    assert ents(doc) == [("Lima", "LOC")]


def test_bad_input_gets_one_line_and_leaves_the_old_output(tmp_path):
    (tmp_path / "a.conll").write_text("En O\n\nLima X-LOC\n")
    (tmp_path / "a.spacy").write_text("old")
    result = python("-m", "spacy_denkd", "convert", "a.conll", "a.spacy", cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert result.stderr == (
        'Error: a.conll, line 3: "X-LOC" is not a tag. Tags look like B-PER, I-PER or O.\n'
    )
    assert (tmp_path / "a.spacy").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_second_label_on_one_output_stops_at_once(denkd, run, corpus, tmp_path):
    arguments = ("label", run.teacher, corpus / "raw.spacy", tmp_path / "labels.zip")
    with FileLock(tmp_path / ".labels.zip-lock"):
        assert "Another command is writing" in denkd(*arguments)
    assert denkd(*arguments) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["labels.zip"]


def test_a_mistyped_label_option_is_refused(denkd, corpus, tmp_path):
    arguments = ("convert", corpus / "dev.spacy", tmp_path / "a.spacy")
    assert "Cannot map PRE: the labels are LOC, PER, SHIP" in denkd(*arguments, "--map", "PRE=A")
    assert "as in PERSON=PER" in denkd(*arguments, "--map", "PER")
    assert not list(tmp_path.iterdir())
    assert denkd(*arguments, "--ignore", "PER, SHIP", "--map", "LOC=GPE") == 0
    docs = DocBin().from_disk(tmp_path / "a.spacy").get_docs(Vocab())
    assert {label for doc in docs for _, label in ents(doc)} == {"GPE"}


def test_commands_name_what_is_wrong(denkd, run, corpus, tmp_path):
    raw, dev, out = corpus / "raw.spacy", corpus / "dev.spacy", tmp_path / "out.spacy"
    assert "missing.txt: No such file" in denkd("convert", tmp_path / "missing.txt", out)
    assert "would replace the input" in denkd("convert", raw, raw)
    assert "nor an installed package" in denkd("label", "nowhere", raw, out)
    assert 'no config "pupil"' in denkd("config", "pupil")
    assert "samples is -1" in denkd("label", run.teacher, raw, out, "--samples", -1)
    assert "has no denkd_ner" in denkd("calibrate", run.teacher, dev, out)
    assert "has no entities" in denkd("calibrate", run.student, raw, out)
    assert "about 100 sentences" in denkd("calibrate", run.student, dev, out, "--limit", 2)
    assert "from 0 to 1" in denkd("calibrate", run.student, dev, out, "--precision", 90)
    assert "is not a pipeline" in denkd("calibrate", run.student, dev, run.labels, "--force")
    assert "add --force" in denkd("calibrate", run.student, dev, run.teacher)
    assert not list(tmp_path.iterdir())


def test_calibrate_lowers_confidence_to_the_precision_and_gives_a_threshold(
    denkd, run, nlp, tmp_path, capsys
):
    rng, rows, texts, wrong = random.Random(0), [], [], []
    for words, tags in sentences(500, seed=5):  # fewer would move it only part of the way
        wrong.append(rng.random() < 0.3)
        tags = ["O"] * len(tags) if wrong[-1] else tags
        rows.append("\n".join(map(" ".join, zip(words, tags, strict=True))))
        texts.append(" ".join(words))
    (tmp_path / "gold.conll").write_text("\n\n".join(rows))
    arguments = (run.student, tmp_path / "gold.conll", tmp_path / "out", "--precision", 0.5)
    assert denkd("calibrate", *arguments) == 0
    docs = list(spacy.load(tmp_path / "out").pipe(texts))
    assert [ents(doc) for doc in docs] == [ents(doc) for doc in nlp.pipe(texts)]
    found = [(e._.confidence, bad) for doc, bad in zip(docs, wrong, strict=True) for e in doc.ents]
    precision = 1 - sum(bad for _, bad in found) / len(found)
    assert sum(c for c, _ in found) / len(found) == pytest.approx(precision, abs=0.05)
    [row] = [line.split() for line in capsys.readouterr().out.splitlines() if "50.0%" in line]
    assert row == ["50.0%", "0.0", f"{precision:.1%}", "100.0%"]


def test_help_and_version_import_no_heavy_library():
    code = """
import sys
from spacy_denkd.cli import app
for arguments in (["--version"], ["--help"], ["train", "--help"], ["annotate", "--help"]):
    app(arguments, standalone_mode=False)
print({"spacy", "torch", "numpy"} & sys.modules.keys())
"""
    first, *_, last = python("-c", code).stdout.splitlines()
    assert (first, last) == (f"spacy-denkd {version('spacy-denkd')}", "set()")


def test_a_gpu_that_the_machine_lacks_is_named(denkd, run, corpus, monkeypatch):
    monkeypatch.setattr("spacy_denkd.models.devices.has_cupy_gpu", True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    said = denkd("evaluate", run.student, corpus / "dev.spacy", "--gpu-id", 2)
    assert "Cannot use GPU 2: this machine has 2, and the first is 0" in said
