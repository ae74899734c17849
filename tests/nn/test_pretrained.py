"""An encoder that would train on nonsense is refused."""

import shutil

import pytest
import safetensors.torch
import transformers as hf

from spacy_denkd import DenkdError
from spacy_denkd.nn.pretrained import load_pretrained


@pytest.fixture
def folder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


def remove_tokenizer(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()


def test_a_folder_without_its_tokenizer(folder):
    remove_tokenizer(folder)
    with pytest.raises(DenkdError, match="has no tokenizer"):
        load_pretrained(str(folder))


def test_weights_under_another_prefix(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    renamed = {f"wrapper.{name}": weight for name, weight in weights.items()}
    safetensors.torch.save_file(renamed, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(DenkdError, match=r"lacks 37 of its weights.*and has wrapper\."):
        load_pretrained(str(folder))


def test_a_sentencepiece_model_that_cannot_be_converted(folder):
    remove_tokenizer(folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "XLMRobertaTokenizer"}')
    (folder / "sentencepiece.bpe.model").write_bytes(b"\n\x0e\n\x05<unk>")
    with pytest.raises(DenkdError, match="pip install sentencepiece protobuf"):
        load_pretrained(str(folder))


def test_a_tokenizer_in_python_as_phoberts_is(folder):
    remove_tokenizer(folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PhobertTokenizer"}')
    (folder / "vocab.txt").write_text("a 1\nb 1\n")
    (folder / "bpe.codes").write_text("a b 1\n")
    with pytest.raises(DenkdError, match="only a tokenizer in Python"):
        load_pretrained(str(folder))


@pytest.mark.parametrize("kind", ["mt5", "xmod"])
def test_a_model_that_needs_more_than_text(folder, kind):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    pieces = hf.AutoConfig.from_pretrained(folder).vocab_size
    config = hf.AutoConfig.for_model(kind, vocab_size=pieces, **sizes)
    hf.AutoModel.from_config(config).save_pretrained(folder)
    with pytest.raises(DenkdError, match=rf"\({kind}\) does not run on text alone"):
        load_pretrained(str(folder))


def test_no_service_is_asked_to_convert_a_model_without_safetensors(folder, tmp_path, monkeypatch):
    """The model is in the hub's cache, as if it had been downloaded."""
    repository, commit = tmp_path / "hub/models--owner--model", "0" * 40
    shutil.copytree(
        folder, repository / "snapshots" / commit, ignore=lambda *_: ["model.safetensors"]
    )
    (missing := repository / ".no_exist" / commit).mkdir(parents=True)
    for name in ("model.safetensors", "model.safetensors.index.json"):
        (missing / name).touch()
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    asked = []
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion", lambda *x, **_: asked.append(x)
    )
    with pytest.raises(DenkdError, match=r"model\.safetensors"):
        load_pretrained("owner/model")
    assert not asked
