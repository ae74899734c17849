from math import exp, log

import numpy as np
import pytest
import spacy
from helpers import ents, example, examples, gold_docs, model_config, sentences
from spacy.cli.train import train
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Adam, Config

from spacy_denkd import DenkdError
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.pipeline.targets import SoftLabels, set_soft_labels
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def loss_of(labels, batch, probabilities):
    ner = blank_pipeline().add_pipe("denkd_ner")
    for label in labels:
        ner.add_label(label)
    loss, gradient = ner.get_loss(batch, np.log(np.array(probabilities, dtype="f"))[:, None])
    return loss, gradient[:, 0].any(axis=1).tolist()


def test_missing_tags_give_no_loss():
    batch = [example(Vocab(), ["Ana", "?", "left"], ["B-PER", None, "O"])]
    loss, has_gradient = loss_of(["PER"], batch, [[0.3, 0.5, 0.2]] * 3)
    assert loss == pytest.approx(-(log(0.5) + log(0.3)) / 2)
    assert has_gradient == [True, False, True]


def test_soft_labels_are_matched_by_name_and_weighted_by_their_variance():
    soft = example(Vocab(), ["Lima", "\n"])
    probabilities = np.array([[0.2, 0.8, 0], [1, 0, 0]], dtype="f")
    set_soft_labels(soft.reference, SoftLabels(["LOC"], probabilities, np.array([1.5, 0])))
    loss, has_gradient = loss_of(["PER", "LOC"], [soft], [[0.2] * 5] * 2)
    assert loss == pytest.approx(exp(-1.5) * (3 * 0.2**2 + 0.6**2))
    assert has_gradient == [True, False]


def test_the_student_of_the_stages_has_the_datas_labels_and_finds_them(nlp):
    assert nlp.pipe_names == ["ner"]
    assert nlp.get_pipe("ner").labels == ("LOC", "PER", "SHIP")
    assert nlp.evaluate(examples(nlp.vocab, 40, seed=9))["ents_f"] > 0.95


def test_a_new_label_changes_no_prediction_and_can_arrive_during_training(nlp):
    text, optimizer = "we met Ana Ruiz near Zanzibar", Adam(0.0001)
    nlp.update(examples(nlp.vocab, 4), sgd=optimizer)
    before = ents(nlp(text))
    assert nlp.get_pipe("ner").add_label("DAY") == 1
    assert ents(nlp(text)) == before
    nlp.update([example(nlp.vocab, ["noon"], ["B-TIME"])], sgd=optimizer)
    assert nlp.get_pipe("ner").labels[3:] == ("DAY", "TIME")


def train_sourced(run, tmp_path, docs, pipeline, components=None, **training):
    write_docbin(tmp_path / "train.spacy", docs)
    config = spacy.load(run.student).config
    config["nlp"]["pipeline"] = pipeline
    config["components"] = {"ner": {"source": str(run.student)}, **(components or {})}
    config["corpora"]["train"] = config["corpora"]["dev"]
    config["paths"]["dev"] = str(tmp_path / "train.spacy")
    config["initialize"]["components"] = {}
    config["training"].update(training)
    Config(config).to_disk(tmp_path / "config.cfg")
    train(tmp_path / "config.cfg", tmp_path)
    return spacy.load(tmp_path / "model-last")


def test_spacy_train_fine_tunes_on_partial_annotation_with_a_new_label(run, tmp_path):
    docs = []
    for i, (words, tags) in enumerate(sentences(120)):
        tags = [None] * len(words) if i % 2 else tags
        tags = ["B-DAY" if word == "today" else tag for word, tag in zip(words, tags, strict=True)]
        docs.append(Doc(Vocab(), words=words, ents=tags))
    adam = {"@optimizers": "Adam.v1", "learn_rate": 0.003}
    nlp = train_sourced(run, tmp_path, docs, ["ner"], max_steps=80, optimizer=adam)
    assert ents(nlp("Luis left Oslo today")) == [("Luis", "PER"), ("Oslo", "LOC"), ("today", "DAY")]


def test_frozen_it_annotates_for_later_components_and_does_not_change(run, nlp, tmp_path):
    seen = []

    class Watcher:
        def __call__(self, doc):
            return doc

        def update(self, batch, *, losses, **_):
            seen.extend(e._.confidence for eg in batch for e in eg.predicted.ents)

    spacy.Language.factory("watcher", func=lambda nlp, name: Watcher())
    trained = train_sourced(
        run,
        tmp_path,
        gold_docs(Vocab(), 20),
        ["ner", "watcher"],
        {"watcher": {"factory": "watcher"}},
        max_steps=3,
        frozen_components=["ner"],
        annotating_components=["ner"],
    )
    assert len(seen) > 20
    assert all(0 < confidence <= 1 for confidence in seen)
    assert [t._.uncertainty for t in trained("Zanzibar")] == [nlp("Zanzibar")[0]._.uncertainty]


def test_data_without_entities_is_refused(encoder):
    nlp = blank_pipeline()
    nlp.add_pipe("denkd_ner", config={"model": model_config(encoder)})
    with pytest.raises(DenkdError, match="has no entities"):
        nlp.initialize(lambda: [example(nlp.vocab, ["we"], ["O"])])


def probabilities(nlp, text="Zanzibar left Lima"):
    return np.exp(nlp.get_pipe("ner").tag_scores([nlp.make_doc(text)]))


def test_use_params_predicts_with_the_optimisers_averages(nlp):
    optimizer = Adam(0.01, use_averages=True)
    for _ in range(3):
        nlp.update([example(nlp.vocab, ["Zanzibar"], ["B-SHIP"])], sgd=optimizer)
    last = probabilities(nlp)
    with nlp.use_params(optimizer.averages):
        assert np.log(probabilities(nlp)) != pytest.approx(np.log(last), abs=0.1)
    assert np.array_equal(probabilities(nlp), last)


def test_rehearsal_brings_back_what_training_made_it_forget(nlp):
    before, optimizer = probabilities(nlp), nlp.resume_training(sgd=Adam(0.002))
    for _ in range(15):
        nlp.update([example(nlp.vocab, ["Lima"], ["B-PER"])], sgd=optimizer)
    assert ents(nlp("Lima")) == [("Lima", "PER")]
    for _ in range(40):
        losses = nlp.rehearse([example(nlp.vocab, ["Zanzibar", "left", "Lima"])], sgd=optimizer)
    assert losses["ner"] > 0
    assert probabilities(nlp)[2] == pytest.approx(before[2], abs=0.1)


def test_starting_from_another_shape_is_refused(run, encoder):
    nlp = blank_pipeline()
    ner = nlp.add_pipe("denkd_ner", config={"model": {**model_config(encoder), "hidden_width": 7}})
    with pytest.raises(DenkdError, match="cannot start from"):
        ner.initialize(lambda: examples(nlp.vocab, 2), start_from=run.teacher)
