import json
from zipfile import ZipFile

import numpy as np
import pytest
from helpers import ents, example, examples, sentences, write_columns
from spacy.training import Corpus
from spacy.util import registry
from spacy.vocab import Vocab

from spacy_denkd import DenkdError
from spacy_denkd.corpora import preparation
from spacy_denkd.corpora.store import read_soft_labels
from spacy_denkd.formats.docbin import read_docbin, write_docbin
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.targets import get_soft_labels
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.tags import tag_names


def prepared(path, **settings):
    english = write_columns(path.with_name("en.conll"), sentences(20))
    corpora = {
        x: preparation.Corpus([str(path)], is_raw=x == "target", **settings)
        for x in ("target", "dev", "gold")
    }
    corpora["source"] = preparation.Corpus([str(english)])
    return preparation.Preparation(corpora, blank_pipeline(), Reading(), None, langs=["xx"])()


def test_a_labelled_target_file_loses_its_labels(corpus):
    create = registry.readers.get("spacy-denkd.AdaptationCorpus.v1")
    read = list(create(Corpus(corpus / "train.spacy"), corpus / "dev.spacy")(blank_pipeline()))
    assert [eg.reference.has_annotation("ENT_IOB") for eg in read] == [True] * 200 + [False] * 50


def test_chinese_in_words_is_learnt_in_the_characters_that_are_tagged(tmp_path):
    rows = [(["Luis", "住在", "台北", "市政府", "iPod"], ["B-PER", "O", "B-LOC", "I-LOC", "O"])]
    words = write_columns(tmp_path / "zh.conll", rows)
    found = prepared(words)
    for [doc] in (found["target"], found["dev"], found["gold"]):
        assert [token.text for token in doc] == ["Luis", *"住在台北市政府", "iPod"]
    assert "".join(token.ent_iob_ for token in found["gold"][0]) == "BOOBIIIIO"
    assert ents(found["gold"][0]) == [("Luis", "PER"), ("台北市政府", "LOC")]
    assert not found["target"][0].has_annotation("ENT_IOB")
    assert sum("cut words further" in note for note in found.notes) == 3


def test_gold_is_cut_as_the_pipeline_will_cut_it_and_keeps_its_edges(tmp_path):
    gold = write_columns(
        tmp_path / "ig.conll", [(["nọ", "n'Imo", "steeti"], ["O", "B-LOC", "I-LOC"])]
    )
    [doc] = prepared(gold)["gold"]
    assert [token.text for token in doc] == ["nọ", "n'", "Imo", "steeti"]
    assert len(prepared(gold, as_given=True)["gold"][0]) == 3
    assert ents(doc) == [("n'Imo steeti", "LOC")]


def test_batches_pair_source_and_target_and_go_round_the_shorter():
    source, target = examples(Vocab(), 6), [example(Vocab(), [word]) for word in "abc"]
    batcher = registry.batchers.get("spacy-denkd.paired_batches.v1")(2, 2)
    batches = list(batcher(target + source))
    assert [eg for batch in batches for eg in batch[:2]] == source
    assert sorted(eg.reference[0].text for b in batches for eg in b[2:]) == list("aabbcc")
    with pytest.raises(DenkdError, match="6 annotated and 0 raw"):
        list(batcher(source))


def test_label_writes_each_distinct_sentence_once_and_is_seeded(run, denkd, tmp_path):
    text = tmp_path / "raw.txt"
    text.write_text("Luis left Oslo\nZanzibar\nLuis left Oslo\n")

    def label(*options):
        assert denkd("label", run.adapted, text, tmp_path / "labels.zip", *options) == 0
        return list(read_soft_labels(tmp_path / "labels.zip", Vocab()))

    (doc, soft), (_, unknown) = label("--samples", 4)
    names = tag_names(soft.labels)
    assert doc.text == "Luis left Oslo"
    assert [names[i] for i in soft.probabilities.argmax(axis=1)] == ["B-PER", "O", "B-LOC"]
    assert soft.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert unknown.variance[0] > soft.variance.max()
    assert np.array_equal(label("--samples", 4)[1][1].variance, unknown.variance)
    assert label("--samples", 4, "--seed", 1)[1][1].variance != unknown.variance
    assert label("--samples", 100)[1][1].variance > 5 * unknown.variance


def read(path, **settings):
    reader = registry.readers.get("spacy-denkd.SoftLabelCorpus.v1")(path, **settings)
    return [get_soft_labels(example.reference) for example in reader(blank_pipeline())]


def test_no_samples_is_one_pass_that_no_seed_changes(run, denkd, corpus, tmp_path):
    def label(seed):
        options = ("--samples", 0, "--seed", seed, "--plain")
        assert denkd("label", run.adapted, corpus / "raw.spacy", tmp_path / "a.zip", *options) == 0
        return read(tmp_path / "a.zip")[0]

    first, second = label(0), label(1)
    assert np.array_equal(first.probabilities, second.probabilities)
    assert first.probabilities == pytest.approx(first.arrays["one_pass"])


@pytest.mark.parametrize("step", [("select_targets", "one-head"), ("weigh", "discrepancy")])
def test_the_pass_without_dropout_is_made_on_request(run, denkd, tmp_path, step):
    reading = {"steps": {"own": registry.misc.get(f"spacy-denkd.{step[0]}.v1")(step[1])}}
    text, path = tmp_path / "raw.txt", tmp_path / "labels.zip"
    text.write_text("Luis left Oslo\n")
    assert denkd("label", run.adapted, text, path) == 0
    with pytest.raises(DenkdError, match="denkd label --plain"):
        read(path, **reading)
    assert denkd("label", run.adapted, text, path, "--plain") == 0
    [soft] = read(path, **reading)
    assert soft.probabilities.argmax(axis=1).astype(bool).tolist() == [True, False, True]


def test_label_steps_run_in_their_order(run):
    def step(change):
        return lambda corpus: [(d, x._replace(variance=change(x.variance))) for d, x in corpus]

    steps = {"z": step(lambda x: 0 * x + 1), "off": None, "a": step(lambda x: 3 * x)}
    assert {float(x) for soft in read(run.labels, steps=steps) for x in soft.variance} == {3}
    with pytest.raises(DenkdError, match='step "mend" must be a registered function'):
        read(run.labels, steps={"mend": True})


def test_truncated_and_newer_soft_labels_are_refused(run, tmp_path):
    path = tmp_path / "labels.zip"
    path.write_bytes(run.labels.read_bytes()[:-40])
    with pytest.raises(DenkdError, match="not a whole file of soft labels"):
        list(read_soft_labels(path, Vocab()))
    with ZipFile(path, "w") as archive:
        archive.writestr("meta.json", json.dumps({"format": 2}))
    with pytest.raises(DenkdError, match="Upgrade spacy-denkd"):
        list(read_soft_labels(path, Vocab()))


@pytest.mark.parametrize(("about", "expected"), [(4, "0369"), (5, "02468"), (99, "0123456789")])
def test_a_sample_of_a_docbin_is_from_all_of_it(tmp_path, about, expected):
    write_docbin(tmp_path / "a.spacy", blank_pipeline().pipe("0123456789"))
    assert "".join(x.text for x in read_docbin(tmp_path / "a.spacy", Vocab(), about)) == expected
