import json
import pickle
import shutil
import sys
from copy import deepcopy

import numpy as np
import pytest
import spacy
from helpers import ents, examples, gold_docs, model_config, python, save_encoder
from spacy.cli.package import package
from spacy.util import registry
from tokenizers import Tokenizer

from spacy_denkd import DenkdError
from spacy_denkd.export.pipeline import to_int8
from spacy_denkd.models.onnx import require
from spacy_denkd.nn.dense import forget_layouts
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.pieces import Piecer
from spacy_denkd.text.vocabulary import trim

TEXT, FOUND = "we met Ana Ruiz in Lima", [("Ana Ruiz", "PER"), ("Lima", "LOC")]


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "int8"
    to_int8(spacy.load(run.student)).to_disk(path)
    return path


def untrained(encoder):
    nlp = blank_pipeline()
    nlp.add_pipe("denkd_ner", name="ner", config={"model": model_config(encoder, precision="fp32")})
    nlp.initialize(lambda: examples(nlp.vocab, 20))
    return nlp


def tok2vec(nlp):
    return nlp.get_pipe("ner").model.get_ref("tok2vec")


def scores(nlp, docs):
    return nlp.get_pipe("ner").tag_scores(docs)


def test_the_command_saves_the_same_pipeline_and_reports_the_agreement(
    denkd, run, nlp, corpus, tmp_path, capsys
):
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DAY", "pattern": "today"}])
    nlp.get_pipe("ner").temperature = 3.0
    nlp.to_disk(tmp_path / "model")
    options = ("--check-on", corpus / "raw.spacy")
    assert denkd("export", tmp_path / "model", tmp_path / "int8", *options) == 0
    assert "100.0% of" in capsys.readouterr().out
    text = f"{TEXT} today"
    ours, theirs = spacy.load(tmp_path / "int8")(text), nlp(text)
    assert ents(ours) == [*FOUND, ("today", "DAY")]
    for values in (
        lambda doc: [token._.uncertainty for token in doc],
        lambda doc: [entity._.confidence for entity in doc.ents[:2]],
    ):
        assert values(ours) == pytest.approx(values(theirs), abs=0.02)


def test_without_text_it_checks_on_its_own_sample(denkd, run, tmp_path, capsys):
    assert denkd("export", run.student, tmp_path / "int8") == 0
    assert "built-in sample" in capsys.readouterr().out
    assert "--force" in denkd("export", run.student, tmp_path / "int8")


def test_an_export_that_disagrees_is_not_saved(denkd, run, corpus, tmp_path):
    (tmp_path / "few.txt").write_text("0 1 2")
    options = ("--trim-to", tmp_path / "few.txt", "--check-on", corpus / "raw.spacy")
    assert "nothing was saved" in denkd("export", run.student, tmp_path / "int8", *options)
    assert [path.name for path in tmp_path.iterdir()] == ["few.txt"]


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_scores_are_close_to_torchs_and_padding_does_not_move_them(kind, tmp_path):
    nlp = untrained(save_encoder(tmp_path, kind, contextual=True))
    docs = [*gold_docs(nlp.vocab, 12), nlp.make_doc(""), nlp.make_doc("Lima \n unseen " * 80)]
    docs.append(nlp.make_doc("我去了北京 서울에서"))
    int8 = to_int8(nlp)
    together = scores(int8, docs)
    assert together == pytest.approx(scores(nlp, docs), abs=0.03)
    alone = np.concatenate([scores(int8, [doc]) for doc in docs])
    assert np.abs(alone - together).mean() < 1e-4


def test_a_channel_that_dwarfs_the_others_does_not_blur_them(tmp_path):
    nlp = untrained(save_encoder(tmp_path, "xlm-roberta", contextual=True))
    last = tok2vec(nlp).shims[0].module.layers[-1]
    last.attention_norm.bias.data[0] = 300
    last.expand.weight.data[:, 0] = 0
    last.contract.bias.data[0] = -300
    forget_layouts(last)
    docs = list(gold_docs(nlp.vocab, 12))
    assert scores(to_int8(nlp), docs) == pytest.approx(scores(nlp, docs), abs=0.03)


def test_a_trimmed_export_is_checked_on_its_own_language(denkd, run, tmp_path, capsys):
    (tmp_path / "few.txt").write_text(TEXT)
    assert denkd("export", run.student, tmp_path / "int8", "--trim-to", tmp_path / "few.txt") == 0
    assert "few.txt, 100.0% of 6 tokens" in capsys.readouterr().out


def test_threads_that_take_a_batch_each_give_the_same_scores(tmp_path, monkeypatch):
    nlp = untrained(save_encoder(tmp_path, "bert", contextual=True))
    docs, int8 = list(gold_docs(nlp.vocab, 200)), tok2vec(to_int8(nlp))
    vectors = []
    for threads in (1, 2):
        monkeypatch.setattr("torch.get_num_threads", lambda threads=threads: threads)
        vectors.append(np.concatenate(int8.predict(docs)))
    assert len(vectors[0]) > 4 * 192
    assert np.array_equal(*vectors)


def test_no_pair_of_products_can_overflow_16_bits_on_a_cpu_without_vnni(exported):
    onnx = require("onnx")
    graph = onnx.load_from_string(tok2vec(spacy.load(exported)).shims[0]._graph).graph
    constants = {x.name: onnx.numpy_helper.to_array(x) for x in graph.initializer}
    weights = [constants[node.input[1]] for node in graph.node if "MatMulInt" in node.op_type]
    assert len(weights) == 12
    assert all(2 * 255 * np.abs(weight.astype(int)).max() < 2**15 for weight in weights)


def test_it_works_on_odd_text_in_copies_and_in_other_processes(exported):
    nlp = spacy.load(exported)
    assert [ents(doc) for doc in nlp.pipe(["", " \n", "\u200b", TEXT])][3] == FOUND
    for copy in (deepcopy(nlp), pickle.loads(pickle.dumps(nlp))):
        assert ents(copy(TEXT)) == FOUND
    code = f"""
import os, spacy, torch
torch.set_num_threads(2)
nlp = spacy.load({str(exported)!r})
nlp("Lima")
print([doc.ents for doc in nlp.pipe(["Lima", "Luis"], n_process=2, batch_size=1)])
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    result = python("-c", code)
    assert (result.stdout, result.stderr) == ("[(Lima,), (Luis,)]\n1\n", "")


def test_spacy_packages_it_with_its_runtime_as_a_requirement(exported, tmp_path):
    package(exported, tmp_path, create_sdist=False)
    [meta] = tmp_path.glob("*/*/*/meta.json")
    assert "onnxruntime>=1.20" in json.loads(meta.read_text())["requirements"]
    assert ents(spacy.load(meta.parent)(TEXT)) == FOUND


def test_what_it_cannot_do_gets_a_clear_error(exported, denkd, run, tmp_path, monkeypatch):
    with pytest.raises(DenkdError, match=r"cannot give token\._\.mc_variance"):
        spacy.load(exported, config={"components.ner.mc_samples": 2})
    nlp = spacy.load(exported)
    with pytest.raises(DenkdError, match="frozen_components"):
        nlp.update(examples(nlp.vocab, 2))
    with pytest.raises(DenkdError, match="denkd export"):
        registry.architectures.get("spacy-denkd.OnnxEncoder.v1")().predict([nlp.make_doc("a")])
    with pytest.raises(DenkdError, match="cannot be exported"):
        to_int8(untrained(save_encoder(tmp_path / "other", "distilbert")))
    assert "already exported" in denkd("export", exported, tmp_path / "again")
    model = shutil.copytree(exported, tmp_path / "cut") / "ner/model"
    model.write_bytes(model.read_bytes()[:-5000])
    with pytest.raises(DenkdError, match="truncated"):
        spacy.load(tmp_path / "cut")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DenkdError, match=r"pip install 'spacy-denkd\[onnx\]'"):
        spacy.load(exported)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_a_trimmed_vocabulary_cuts_known_words_alike_and_spells_out_the_others(kind, tmp_path):
    nlp = untrained(save_encoder(tmp_path, kind))
    whole = tok2vec(nlp).shims[0].piecer
    tokenizer, kept = trim(whole.tokenizer_json, ["Quito", "today"])
    trimmed = Piecer(tokenizer)
    assert set(kept[list(trimmed.ids_of("Quito"))]) == whole.ids_of("Quito")
    assert Tokenizer.from_str(tokenizer).get_vocab_size() == len(kept)
    assert (trimmed.opening, trimmed.closing) == (whole.opening, whole.closing)
    assert whole.ids_of("Nautilus").isdisjoint(kept)
    spelt = trimmed.ids_of("Nautilus")
    assert len(spelt) >= len(set("Nautilus"))
    assert max(spelt) < len(kept)
    doc = nlp.make_doc("Quito today")
    small, full = (tok2vec(to_int8(nlp, words)) for words in (["Quito", "today"], None))
    assert np.array_equal(small.predict([doc])[0], full.predict([doc])[0])
    assert len(small.to_bytes()) < len(full.to_bytes())
