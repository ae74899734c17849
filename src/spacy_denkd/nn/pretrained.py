"""Encoders from Hugging Face checkpoints and from our own saved weights.

transformers takes seconds to import, so only the functions that need it import it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ..errors import DenkdError
from .bert import PackedBert
from .padded import PaddedEncoder

Encoder = PackedBert | PaddedEncoder
Masked = tuple[PackedBert, str, dict[str, Tensor], int]

_NAME_ONE = "Name a model on huggingface.co, or a folder, that has safetensors weights."
_SUPPORTED = "Name one such as multilingual BERT, XLM-R or DistilBERT."
_PACKABLE = ("bert", "roberta", "xlm-roberta", "camembert")
_LAYER_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def load_pretrained(name: str) -> tuple[Encoder, str]:
    """The encoder with this hub name or in this folder, and its tokenizer as JSON."""
    from transformers import AutoModel

    tokenizer = load_tokenizer(name)
    with _loading(name, _NAME_ONE):
        model, loading = from_pretrained(AutoModel, name)
    # transformers gives random values to the weights that a checkpoint lacks.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        theirs = "".join(f", and has {key}" for key in sorted(loading["unexpected_keys"])[:1])
        raise DenkdError(
            f'The encoder "{name}" lacks {len(missing)} of its weights, such as {missing[0]}'
            f"{theirs}. Save the encoder itself with save_pretrained, not a model that wraps it."
        )
    pieces, rows = Tokenizer.from_str(tokenizer).get_vocab_size(), model.config.vocab_size
    if not rows / 2 < pieces <= rows:
        raise DenkdError(
            f'The encoder "{name}" has vectors for {rows:,} pieces, and its tokenizer has '
            f"{pieces:,}. Save the tokenizer that it was trained with beside it."
        )
    config = model.config
    if _is_packable(config):
        return _packed(model), tokenizer
    try:
        with torch.no_grad():
            ids = torch.tensor([Tokenizer.from_str(tokenizer).encode("a b").ids])
            model(input_ids=ids, attention_mask=torch.ones_like(ids))
        return PaddedEncoder(model), tokenizer
    except Exception as error:  # each architecture has its own demands
        raise DenkdError(
            f'The encoder "{name}" ({config.model_type}) does not run on text alone, as it needs a '
            f"decoder, a language's id or another input. {_SUPPORTED}"
        ) from error


def load_masked(name: str) -> Masked | None:
    """The encoder, its tokenizer, its pretraining head and the id of its mask, if it has them."""
    from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer

    with _loading(name, _NAME_ONE):
        if not _is_packable(AutoConfig.from_pretrained(name, trust_remote_code=False)):
            return None
        model, loading = from_pretrained(AutoModelForMaskedLM, name)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if loading["missing_keys"] or not model.config.tie_word_embeddings:
        return None
    if hasattr(model, "cls"):
        top = model.cls.predictions
        parts = {"dense": top.transform.dense, "norm": top.transform.LayerNorm}
    else:
        top = model.lm_head
        parts = {"dense": top.dense, "norm": top.layer_norm}
    head = torch.nn.ModuleDict(parts).state_dict() | {"bias": top.bias.detach()}
    encoder = cast(PackedBert, _packed(model.base_model))
    return encoder, tokenizer.backend_tokenizer.to_str(), head, tokenizer.mask_token_id


def from_pretrained(kind: Any, name: str) -> tuple[Any, dict[str, Any]]:
    """A model of transformers, and what it says of the weights that it found."""
    # Otherwise it asks an outside service to convert a model that has no safetensors.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    with _quiet():
        return kind.from_pretrained(
            name,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )


def _is_packable(config: Any) -> bool:
    return (
        config.model_type in _PACKABLE
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )


def load_tokenizer(name: str) -> str:
    """As JSON."""
    from transformers import AutoConfig, AutoTokenizer

    with _loading(name, _NAME_ONE):
        AutoConfig.from_pretrained(name, trust_remote_code=False)
    try:
        with _loading(name, ""):
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except DenkdError as error:
        raise DenkdError(
            f'Cannot load the tokenizer of "{name}". If it has a SentencePiece .model file and no '
            "tokenizer.json, run `pip install sentencepiece protobuf`. If it has neither, save "
            "its tokenizer beside it."
        ) from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise DenkdError(
            f'The encoder "{name}" has only a tokenizer in Python ({type(tokenizer).__name__}), '
            f"which a pipeline cannot store. {_SUPPORTED}"
        )
    # Without a tokenizer's files, transformers makes one that knows only its special pieces.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise DenkdError(
            f'The encoder "{name}" has no tokenizer, so every word would be unknown. Save it to '
            "the same folder with the tokenizer's save_pretrained."
        )
    return tokenizer.backend_tokenizer.to_str()


@contextmanager
def _loading(name: str, remedy: str) -> Iterator[None]:
    try:
        with _quiet():
            yield
    except Exception as error:  # those of the hub, of JSON, of safetensors, and missing imports
        cause = str(error).strip().partition("\n")[0][:300]
        raise DenkdError(f'Cannot load the encoder "{name}": {cause} {remedy}') from error


@contextmanager
def _quiet() -> Iterator[None]:
    """It warns of the masked-word head, which we leave behind, and draws bars into a log."""
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging

    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if has_bars and sys.stderr.isatty():
        enable_progress_bars()  # a download's
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


def restore(settings: dict[str, Any], weights: dict[str, Tensor]) -> Encoder:
    """Rebuild an encoder from its `settings` and its state dict."""
    if "model_type" in settings:
        from transformers import AutoConfig, AutoModel

        config = AutoConfig.for_model(**settings)
        padded = PaddedEncoder(
            AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        )
        padded.load_state_dict(weights)
        return padded
    with torch.device("meta"):
        packed = PackedBert(**settings)
    packed.load_state_dict(weights, assign=True)
    return packed


def is_origin_of(encoder: Encoder, trained: Encoder) -> bool:
    """Whether `encoder` has all the weights that `trained` kept frozen, and may have rounded."""
    weights = encoder.state_dict()
    return all(
        name in weights
        and (weight.requires_grad or torch.equal(weights[name].half(), weight.cpu().half()))
        for name, weight in trained.named_parameters()
    )


def _packed(model: Any) -> Encoder:
    config, theirs = model.config, model.state_dict()
    # RoBERTa's positions count on from its padding id. Every text has token type 0.
    offset = 0 if config.model_type == "bert" else config.pad_token_id + 1
    positions = theirs["embeddings.position_embeddings.weight"][offset:]
    weights = {
        "pieces.weight": theirs["embeddings.word_embeddings.weight"],
        "positions.weight": positions + theirs["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for i in range(config.num_hidden_layers):
            for part, their_part in _LAYER_PARTS.items():
                weights[f"layers.{i}.{part}.{kind}"] = theirs[
                    f"encoder.layer.{i}.{their_part}.{kind}"
                ]
    settings = {
        "pieces": len(weights["pieces.weight"]),
        "positions": len(positions),
        "width": config.hidden_size,
        "inner_width": config.intermediate_size,
        "depth": config.num_hidden_layers,
        "heads": config.num_attention_heads,
        "epsilon": config.layer_norm_eps,
    }
    return restore(settings, weights)
