"""What a user may have besides labelled English: gold sentences, names, or only a model."""

import numpy as np
import pytest
import spacy
import srsly
from helpers import ents, save_encoder, sentences, weights, write_columns
from spacy.tokens import Doc
from spacy.util import registry

import spacy_denkd
from spacy_denkd import DenkdError
from spacy_denkd.annotation.outside import Outside
from spacy_denkd.formats import read_docs
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.pipeline.tokenizer import blank_pipeline

QUICK = {"training.max_steps": 2, "teacher.training.max_steps": 60}
QUICK["teacher.training.optimizer.head_learn_rate.rate"] = 0.02


@pytest.fixture
def train(tmp_path, encoder):
    write_columns(tmp_path / "en.conll", sentences(100))
    (tmp_path / "raw.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(60, seed=1)))

    def train(overrides=None, **changes):
        settings = {"source": tmp_path / "en.conll", "target": tmp_path / "raw.txt", "lang": "cy"}
        settings.update(output=tmp_path / "out", encoder=encoder)
        return spacy_denkd.train(**settings | changes, overrides=QUICK | (overrides or {}))

    return train


def texts(path):
    return {doc.text for doc in read_docs(path, blank_pipeline())}


def test_gold_brings_a_new_label_and_its_gain_is_measured(train, tmp_path):
    first, work = train(), tmp_path / "out/work"
    before, dev = weights(first.model), texts(work / "dev.spacy")
    stamps = [x.stat().st_mtime_ns for x in (first.source_teacher, first.teacher)]
    rows = [([*words, "today"], [*tags, "O"]) for words, tags in sentences(60, seed=2)]
    rows = [
        (w, ["B-DATE" if x == "today" else t for x, t in zip(w, y, strict=True)]) for w, y in rows
    ]
    gold = write_columns(tmp_path / "gold.conll", rows)
    tuning = {"tune.training.max_steps": 60, "tune.training.optimizer.head_learn_rate.rate": 0.01}
    second = train(tuning, gold=gold)

    assert ents(spacy.load(second.model)("Luis left today")) == [("Luis", "PER"), ("today", "DATE")]
    assert [x.stat().st_mtime_ns for x in (second.source_teacher, second.teacher)] == stamps
    assert weights(tmp_path / "out/previous-model") == before
    assert texts(work / "dev.spacy") == dev
    assert second.scores["ents_f"] > 0.9  # the source's "today" is not held against it

    config = spacy.load(second.model).config["corpora"]["train"]
    paths = {"path": str(next(work.glob("labels*"))), "gold": str(work / "gold.spacy")}
    examples = registry.resolve({"corpus": {**config, **paths}})["corpus"](blank_pipeline())
    assert {x.text for x in examples if x.reference.has_annotation("ENT_IOB")} == texts(gold)
    gain = srsly.read_json(tmp_path / "out/denkd-run.json")["gold_gain"]
    assert gain["texts"] == len(texts(gold) - texts(work / "most-gold.spacy")) > 5
    assert gain["after"] > gain["before"] + 10
    report = second.report.read_text(encoding="utf-8")
    assert f"{gain['after']:.1f}" in report
    assert "No label of the target" not in report


def test_a_list_of_names_reaches_the_student(train, tmp_path, capsys):
    (tmp_path / "names.csv").write_text("Name;Type\nZanzibar;loc\nAna Gil;PERSON\nSol;STAR\n")
    before = weights(train().model)
    assert (
        weights(train(names=tmp_path / "names.csv", map={"PERSON": "PER"}, ignore="STAR").model)
        != before
    )
    assert texts(tmp_path / "out/work/names.spacy") == {"Zanzibar", "Ana Gil"}
    assert "Ignored 1 name(s)" in capsys.readouterr().err


def test_a_known_name_is_evidence_and_no_certainty(tmp_path):
    vocab = blank_pipeline().vocab
    write_docbin(tmp_path / "names.spacy", [Doc(vocab, words=["Sol"], ents=["B-LOC"])])
    rows = {
        "Sol": [[0.8, 0.2, 0]],
        "el Sol": [[1, 0, 0], [0.999, 0.001, 0]],
        "Río Sol": [[0, 1, 0], [0, 0.1, 0.9]],
    }
    corpus = [
        (Doc(vocab, words=text.split()), SoftLabels(["LOC"], np.array(x), np.zeros(len(x))))
        for text, x in rows.items()
    ]
    step = registry.misc.get("spacy-denkd.names.v1")(tmp_path / "names.spacy", odds=20, swaps=1)
    (_, doubtful), (_, sure), (_, inside), *swapped = step(corpus)
    assert doubtful.probabilities[0] == pytest.approx([0.8 / 4.8, 4 / 4.8, 0])
    assert sure.probabilities[1, 0] == pytest.approx(0.999 / 1.019)
    assert inside.probabilities[1] == pytest.approx([0, 0.1, 0.9])
    assert [(doc.text.strip(), x.probabilities.tolist()) for doc, x in swapped] == [
        ("Sol", [[0, 1, 0]])
    ] * 2


def test_a_spacy_pipeline_stands_in_for_the_sources_labels(train, run, tmp_path, capsys):
    (tmp_path / "en.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(100)))
    settings = {"source": tmp_path / "en.txt", "source_model": run.student, "map": "SHIP=BOAT"}
    result = train(**settings)
    assert ents(spacy.load(result.model)("Luis saw Nautilus")) == [
        ("Luis", "PER"),
        ("Nautilus", "BOAT"),
    ]
    assert "Label the source" in capsys.readouterr().out
    stamp = result.model.stat().st_mtime_ns
    assert train(**settings).model.stat().st_mtime_ns == stamp
    assert "Label the source" not in capsys.readouterr().out


@pytest.mark.parametrize("tag", ["B-PER", "I-PER", "S-PER", "PER"])
def test_a_token_classifier_labels_a_text_longer_than_its_window(tmp_path, tag):
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    folder = save_encoder(tmp_path / "model")
    docs = [blank_pipeline()("we met Luis " * 150)]
    with pytest.raises(DenkdError, match="was not trained to find entities"):
        Outside(str(folder))
    model = AutoModelForTokenClassification.from_pretrained(folder, id2label={0: "O", 1: tag})
    ids = AutoTokenizer.from_pretrained(folder)("Luis", return_tensors="pt")
    with torch.no_grad():  # a word is a person if its vector is close to that of Luis
        luis = model.bert(**ids).last_hidden_state[0, 1]
        model.classifier.weight.copy_(torch.stack([0 * luis, luis]))
        model.classifier.bias.copy_(torch.stack([0.8 * luis @ luis, torch.tensor(0.0)]))
    model.save_pretrained(folder)
    [(_, soft)] = Outside(str(folder))(docs)
    assert soft.entities() == [(i, i + 1, 0) for i in range(2, 450, 3)]
    assert 0.5 < soft.probabilities[2, 1] < 1
