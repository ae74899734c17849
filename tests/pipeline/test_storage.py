import json
import pickle
import shutil

import pytest
import spacy
from helpers import ents, examples, python
from spacy.cli.evaluate import evaluate
from spacy.cli.package import package
from spacy.util import load_model_from_config

from spacy_denkd import DenkdError

TEXT = "we met Ana Ruiz near Zanzibar in Cabo Verde"


def result(nlp):
    doc = nlp(TEXT)
    assert ("Ana Ruiz", "PER") in ents(doc)
    return [(entity.text, entity.label_, entity._.confidence) for entity in doc.ents]


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.student, tmp_path / "model")


def test_disk_bytes_and_worker_copies_predict_the_same(nlp, tmp_path):
    nlp.get_pipe("ner").temperature = 2.0
    nlp.to_disk(tmp_path)
    from_bytes = load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    # Where processes are spawned, n_process sends the pipeline to them like this.
    sent = pickle.loads(pickle.dumps(nlp))
    assert result(spacy.load(tmp_path)) == result(from_bytes) == result(sent) == result(nlp)


def test_a_pipeline_may_be_trained_and_saved_over_the_files_that_it_maps(copy):
    nlp, other = spacy.load(copy), spacy.load(copy)
    before = result(other)
    nlp.update(examples(nlp.vocab, 4), sgd=nlp.resume_training())
    assert result(spacy.load(copy)) == before != result(nlp)
    nlp.to_disk(copy)
    assert result(spacy.load(copy)) == result(nlp)
    assert result(other) == before


def test_sourced_or_enabled_alone_it_gives_the_same_entities(run, nlp):
    other = spacy.blank("en")
    other.add_pipe("sentencizer")
    other.add_pipe("ner", name="names", source=spacy.load(run.student))
    assert result(other) == result(spacy.load(run.student, enable=["ner"])) == result(nlp)


def test_spacy_evaluates_and_packages_it(run, corpus, tmp_path):
    assert evaluate(str(run.student), corpus / "dev.spacy")["ents_f"] > 0.95
    package(run.student, tmp_path, name="tiny", version="1.0.0", create_sdist=False)
    meta = json.loads((tmp_path / "xx_tiny-1.0.0" / "meta.json").read_text())
    assert [requirement.split(">")[0] for requirement in meta["requirements"]] == ["spacy-denkd"]


def test_loading_prints_nothing(run):
    loaded = python("-c", f"import spacy; spacy.load({str(run.student)!r})('Lima')")
    assert (loaded.stdout, loaded.stderr) == ("", "")


def test_the_plugin_adds_no_heavy_import_and_no_extension():
    code = """
import sys, spacy
from importlib.metadata import distribution
for entry_point in distribution("spacy-denkd").entry_points:
    entry_point.load()
heavy = {"transformers", "datasets"} & set(sys.modules)
print(heavy, spacy.tokens.Span.has_extension("confidence"))
"""
    assert python("-c", code).stdout.strip() == "set() False"


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
@pytest.mark.parametrize("name", ["model", "weights-0.safetensors"])
def test_a_truncated_model_gets_a_clear_error(copy, name, share):
    weights = copy / "ner" / name
    weights.write_bytes(weights.read_bytes()[: int(share * weights.stat().st_size)])
    with pytest.raises(DenkdError, match=r"model.ner is truncated"):
        spacy.load(copy)


def test_a_model_without_its_labels_gets_a_clear_error(copy):
    (copy / "ner" / "cfg").unlink()
    with pytest.raises(DenkdError, match="lost its list of labels"):
        spacy.load(copy)


@pytest.mark.parametrize("readable", [True, False])
def test_a_newer_format_asks_for_an_upgrade(copy, readable):
    cfg = copy / "ner" / "cfg"
    cfg.write_text(json.dumps({**json.loads(cfg.read_text()), "format": 4}))
    if not readable:
        (copy / "ner" / "model").write_bytes(b"something new")
    with pytest.raises(DenkdError, match=r"format version 4.*Upgrade spacy-denkd"):
        spacy.load(copy)


def test_an_untrained_model_says_so_before_and_after_saving(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("denkd_ner")
    nlp.to_disk(tmp_path)
    for untrained in (nlp, spacy.load(tmp_path)):
        with pytest.raises(DenkdError, match=r"no weights. Train it"):
            untrained("Lima")


SPAWNED = """
import multiprocessing, pickle, sys
import spacy, torch

torch.set_num_threads(3)

@spacy.Language.component("threads")
def count_threads(doc):
    doc.user_data["threads"] = torch.get_num_threads()
    return doc

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    nlp = pickle.loads(pickle.dumps(spacy.load(sys.argv[1])))
    nlp.add_pipe("threads")
    for doc in (nlp("Luis"), *nlp.pipe(["Oslo"], n_process=2)):
        print(doc.ents, doc.user_data["threads"])
"""


def test_spawned_children_take_one_thread_each_and_the_parent_keeps_its_own(run, tmp_path):
    (tmp_path / "main.py").write_text(SPAWNED)
    assert python(tmp_path / "main.py", run.student).stdout == "(Luis,) 3\n(Oslo,) 1\n"
