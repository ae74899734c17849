"""Made-up data, tiny encoders and a component whose scores the test dictates."""

import random
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from spacy.tokens import Doc
from spacy.training import Example

from spacy_denkd.cli import main
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.tags import tag_names

ROOT = Path(__file__).parent.parent
NAMES = {
    "PER": ["Ana Ruiz", "Luis", "Marta Gil", "Omar"],
    "LOC": ["Lima", "Quito", "Cabo Verde", "Oslo"],
    "SHIP": ["Nautilus", "Santa Clara Dos"],
}
FILLERS = ["the", "and", "saw", "in", "left", "near", "we", "met", "today", ",", "."]
WORDS = sorted({*FILLERS, *" ".join(name for names in NAMES.values() for name in names).split()})
# Overrides with which `denkd train` teaches the tiny encoder these names.
QUICK = (
    *("--teacher.training.max_steps", 100),
    *("--teacher.training.optimizer.head_learn_rate.rate", 0.01),
)


def flags(overrides):
    return [part for name, value in overrides.items() for part in (f"--{name}", value)]


def sentences(count, seed=0):
    """Words and tags in which each word always has the same tag."""
    rng = random.Random(seed)
    for _ in range(count):
        words, tags = [], []
        for _ in range(rng.randint(1, 3)):
            filler = rng.choices(FILLERS, k=rng.randint(0, 3))
            label = rng.choice(list(NAMES))
            name = rng.choice(NAMES[label]).split()
            words += filler + name
            tags += ["O"] * len(filler) + [f"B-{label}"] + [f"I-{label}"] * (len(name) - 1)
        yield words, tags


def write_columns(path, rows):
    blocks = ("\n".join(map(" ".join, zip(*row, strict=True))) for row in rows)
    path.write_text("\n\n".join(blocks), encoding="utf-8")
    return path


def gold_docs(vocab, count, seed=0):
    return [Doc(vocab, words=words, ents=tags) for words, tags in sentences(count, seed)]


def example(vocab, words, tags=None):
    return Example(Doc(vocab, words=words), Doc(vocab, words=words, ents=tags))


def examples(vocab, count, seed=0):
    return [example(vocab, words, tags) for words, tags in sentences(count, seed)]


def ents(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def weights(model):
    """Of a saved pipeline."""
    files = sorted(Path(model).glob("*/weights-*.safetensors"))
    assert files
    return [file.read_bytes() for file in files]


def save_encoder(path, kind="bert", *, contextual=False, head=False):
    """A random encoder of two layers, saved as a Hugging Face folder.

    Unless it is `contextual`, a word's vector is mostly its own embedding, so that a
    model trained on short sentences tags its words alike wherever they stand.
    """
    import transformers as hf

    torch.manual_seed(0)
    letters = string.ascii_letters + string.digits + string.punctuation + "éñ中国"
    if kind == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", "▁中", *letters]
        pieces += [*(f"▁{word}" for word in WORDS), *"我去了", "北京", "서울", "에서"]
        tokenizer = hf.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    else:
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
        pieces = list(dict.fromkeys([*pieces, *(f"##{x}" for x in letters), *WORDS]))
        vocab = {piece: i for i, piece in enumerate(pieces)}
        tokenizer = hf.BertTokenizer(vocab=vocab, do_lower_case=False)
    inner = "hidden_dim" if kind == "distilbert" else "intermediate_size"
    config = hf.AutoConfig.for_model(
        kind,
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=258,
        initializer_range=0.1 if contextual else 0.02,
        **{inner: 64},
    )
    model = (hf.AutoModelForMaskedLM if head else hf.AutoModel).from_config(config)
    if not contextual:
        torch.nn.init.normal_(model.get_input_embeddings().weight)
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return path


def model_config(encoder, architecture="Student", **settings):
    tok2vec = {"@architectures": "spacy-denkd.Encoder.v2", "name": str(encoder)}
    return {
        "@architectures": f"spacy-denkd.{architecture}.v1",
        "tok2vec": {**tok2vec, "frozen_layers": 1, **settings},
    }


def scripted(table, labels=("LOC", "PER"), nlp=None, name="ner", **settings):
    """A pipeline whose denkd_ner gives each word the probabilities in `table`, or O."""
    nlp = nlp or blank_pipeline()
    ner = nlp.add_pipe("denkd_ner", name=name, config=settings)
    for label in labels:
        ner.add_label(label)

    def tag_scores(docs):
        rows = [table.get(token.text, {"O": 1.0}) for doc in docs for token in doc]
        names = tag_names(labels)
        return np.log([[row.get(tag, 1e-12) for tag in names] for row in rows]).reshape(
            -1, len(names)
        )

    ner.tag_scores = tag_scores
    return nlp


def run_denkd(*arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["denkd", *map(str, arguments)])
        main()
    return stop.value.code


def python(*arguments, cwd=None, check=True, env=None, program=sys.executable):
    result = subprocess.run(
        [program, *map(str, arguments)],
        cwd=cwd,
        env=env,
        capture_output=True,
        text=True,
        timeout=500,
    )
    if check:
        assert result.returncode == 0, result.stdout + result.stderr
    return result
