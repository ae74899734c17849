"""Other libraries' recognisers on the same encoder. Speed does not need them trained."""

from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.training import Example
from spacy.util import load_model_from_config

from spacy_denkd.text.tags import tag_names

SPACY_TRANSFORMERS = "spacy-transformers with ner"
HUGGING_FACE = "Hugging Face pipeline"


def spacy_transformers(encoder: str, examples: Sequence[Example]) -> Language:
    """The pipeline that `spacy init config --pipeline ner --gpu` describes."""
    config = init_config(lang="xx", pipeline=["ner"], gpu=True, silent=True)
    config["components"]["transformer"]["model"]["name"] = encoder
    nlp = load_model_from_config(config, auto_fill=True)
    nlp.initialize(lambda: examples)
    return nlp


def save_peers(encoder: str, gold: Path, folder: Path) -> dict[str, str]:
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    examples = list(spacy.training.Corpus(gold, limit=100)(spacy.blank("xx")))
    nlp = spacy_transformers(encoder, examples)
    nlp.to_disk(folder / "spacy")
    tags = dict(enumerate(tag_names(nlp.pipe_labels["ner"])))
    model = AutoModelForTokenClassification.from_pretrained(encoder, id2label=tags)
    model.classifier.bias.data[0] = 100  # random entities would cost it time to assemble
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    tokenizer.model_max_length = min(512, model.config.max_position_embeddings - 2)
    for part in (model, tokenizer):
        part.save_pretrained(folder / "hf")
    return {SPACY_TRANSFORMERS: str(folder / "spacy"), HUGGING_FACE: str(folder / "hf")}
