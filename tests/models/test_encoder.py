from copy import deepcopy

import numpy as np
import pytest
import torch
from helpers import save_encoder, sentences
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Adam

from spacy_denkd import DenkdError
from spacy_denkd.models.devices import use_device
from spacy_denkd.nn import dense
from spacy_denkd.nn.cpu import has_native_bf16, has_onednn

KINDS = ["bert", "xlm-roberta", "distilbert"]
DOCS = [Doc(Vocab(), words=[*words, "unseen"]) for words, _ in sentences(12)]


def build(name, **settings):
    return registry.architectures.get("spacy-denkd.Encoder.v2")(str(name), **settings)


@pytest.fixture(scope="module", params=KINDS)
def folder(request, tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"), request.param, contextual=True)


def test_packed_vectors_are_those_of_transformers_on_each_text_alone(folder):
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    vectors = build(folder, batch_pieces=60, precision="fp32").initialize().predict(DOCS)
    for doc, ours in zip(DOCS, vectors, strict=True):
        inputs = tokenizer([t.text for t in doc], is_split_into_words=True, return_tensors="pt")
        owners = [
            None if piece == "▁" else word
            for word, piece in zip(inputs.word_ids(), inputs.tokens(), strict=True)
        ]
        theirs = model(**inputs).last_hidden_state[0, [owners.index(i) for i in range(len(doc))]]
        assert ours == pytest.approx(theirs.detach().numpy(), abs=1e-4)


def test_a_loaded_encoder_needs_no_original_and_keeps_its_lower_layers_frozen(folder):
    original = build(folder).initialize()
    loaded = build("nowhere", frozen_layers=1).from_bytes(original.to_bytes())
    assert np.array_equal(loaded.predict(DOCS)[0], original.predict(DOCS)[0])
    module = loaded.shims[0].module
    before = {name: weight.clone() for name, weight in module.named_parameters()}
    vectors, backprop = loaded.begin_update(DOCS)
    backprop([np.sin(v) for v in vectors])
    loaded.finish_update(Adam(0.01))
    moved = {n for n, weight in module.named_parameters() if not torch.equal(weight, before[n])}
    assert moved
    assert all(".1." in name for name in moved)


def test_training_and_prediction_compute_the_same_vectors(folder):
    model = build(folder, frozen_layers=1, dropout=0, precision="fp32").initialize()
    trained, predicted = model.begin_update(DOCS)[0], model.predict(DOCS)
    assert np.concatenate(trained) == pytest.approx(np.concatenate(predicted), abs=1e-4)


def test_a_prediction_uses_the_weights_of_the_last_update(folder):
    model = build(folder, frozen_layers=1).initialize()
    vectors, backprop = model.begin_update(DOCS)
    before = model.predict(DOCS)[0]
    backprop([np.sin(v) for v in vectors])
    model.finish_update(Adam(0.01))
    after = model.predict(DOCS)[0]
    assert not np.array_equal(after, before)
    for copy in (build("nowhere").from_bytes(model.to_bytes()), deepcopy(model)):
        assert np.array_equal(copy.predict(DOCS)[0], after)


def test_vectors_do_not_depend_on_the_batch(folder):
    model = build(folder).initialize()
    for doc, together in zip(DOCS, model.predict(DOCS), strict=True):
        assert model.predict([doc])[0] == pytest.approx(together, abs=1e-4)


def test_blank_tokens_and_empty_docs_keep_their_rows(encoder):
    docs = [Doc(Vocab(), words=words) for words in ([], ["\n", "Lima"], [])]
    vectors = build(encoder).initialize().predict(docs)
    assert [v.shape for v in vectors] == [(0, 32), (2, 32), (0, 32)]
    assert vectors[1].any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("precision", "native", "training", "predicting"),
    [
        ("auto", True, True, True),
        ("bf16", True, True, True),
        ("fp32", True, False, False),
        ("bf16", False, False, False),
    ],
)
def test_bf16_is_chosen_only_where_it_is_native(
    encoder, monkeypatch, precision, native, training, predicting
):
    monkeypatch.setattr("spacy_denkd.models.encoder.has_native_bf16", lambda: native)
    shim = build(encoder, precision=precision).initialize().shims[0]
    for is_train, expected in ((True, training), (False, predicting)):
        with shim.autocast(is_train):
            assert torch.is_autocast_enabled("cpu") == expected


@pytest.mark.skipif(not has_native_bf16(), reason="this CPU has no native bf16")
def test_bf16_stays_close_to_fp32(folder):
    half, full = (build(folder, precision=p).initialize().predict(DOCS) for p in ("bf16", "fp32"))
    assert np.concatenate(half) == pytest.approx(np.concatenate(full), abs=0.15)


@pytest.mark.skipif(not has_native_bf16(), reason="this CPU has no native bf16")
def test_bf16_gradients_add_up_over_batches_and_start_afresh_after_an_update(folder):
    def gradients(precision):
        model = build(folder, frozen_layers=0, dropout=0, batch_pieces=40, precision=precision)
        module = model.initialize().shims[0].module
        for _ in range(2):
            module.zero_grad()
            vectors, backprop = model.begin_update(DOCS)
            backprop([np.sin(np.arange(v.size, dtype="f")).reshape(v.shape) for v in vectors])
        return [w.grad for w in module.parameters() if w.grad is not None and w.dim() == 2]

    for half, full in zip(gradients("bf16"), gradients("fp32"), strict=True):
        assert (half - full).norm() < 0.05 * full.norm()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"overlap": 100}, "overlap is 100, but must be from 0 to 64"),
        ({"window": 1000}, "window is 1000, but must be from 8 to 258"),
        ({"precision": "fp8"}, "one of: auto, bf16, fp32"),
    ],
)
def test_a_bad_setting_names_what_is_allowed(encoder, settings, message):
    with pytest.raises(DenkdError, match=message):
        build(encoder, **settings).initialize()


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(DenkdError, match="Cannot load the encoder"):
        build(tmp_path).initialize()


@pytest.mark.parametrize("operator", [None, lambda input, *_: input], ids=["gone", "changed"])
def test_torchs_public_operators_stand_in_for_its_private_ones(encoder, monkeypatch, operator):
    model = build(encoder, precision="fp32").initialize()
    expected = model.predict(DOCS)[0]
    monkeypatch.setattr(dense, "has_avx512", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", operator)
    monkeypatch.setattr(dense, "has_fused_linear", dense.has_fused_linear.__wrapped__)
    assert model.predict(DOCS)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.skipif(not has_onednn(), reason="this CPU has no use for them")
def test_this_torch_has_the_private_operators():
    assert dense.has_fused_linear()


def test_cupy_beside_a_torch_without_cuda_is_refused(monkeypatch):
    monkeypatch.setattr("spacy_denkd.models.devices.has_cupy_gpu", True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(DenkdError, match="Install a CUDA build of torch"):
        use_device(0)
