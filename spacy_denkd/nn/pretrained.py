"""Encoders from Hugging Face checkpoints and from our own saved weights.

transformers takes seconds to import, so only the functions that need it import it.
"""

from typing import Any

import torch
from torch import Tensor

from ..errors import DenkdError
from .bert import PackedBert
from .padded import PaddedEncoder

Encoder = PackedBert | PaddedEncoder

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
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it warns of the masked-word head, which we leave behind
    try:
        model = AutoModel.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise DenkdError(
            f'Cannot load the encoder "{name}": {str(error).splitlines()[0]} '
            "Name a model on huggingface.co, or a folder, that has safetensors weights."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    config = model.config
    packable = (
        config.model_type in _PACKABLE
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )
    encoder = _packed(model) if packable else PaddedEncoder(model)
    return encoder, tokenizer.backend_tokenizer.to_str()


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
    """Whether `encoder` has all the weights that `trained` kept frozen."""
    weights = encoder.state_dict()
    return all(
        name in weights and (weight.requires_grad or torch.equal(weights[name], weight.cpu()))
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
