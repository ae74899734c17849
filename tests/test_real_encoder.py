import shutil

import pytest
import spacy
from helpers import ROOT, python
from spacy.cli.train import train

from spacy_denkd.evaluation.outcomes import Scored
from spacy_denkd.formats import read_gold

ASSETS = ROOT / "assets"


@pytest.fixture
def folder(tmp_path):
    import torch

    torch.set_num_threads(2)
    yield tmp_path
    torch.set_num_threads(1)
    shutil.rmtree(tmp_path)  # gigabytes of weights


def test_mbert_learns_spanish_entities_from_the_english_sample(denkd, folder):
    source, target, dev = (folder / f"{name}.spacy" for name in ("source", "target", "dev"))
    assert denkd("convert", ASSETS / "en-train.jsonl", source) == 0
    assert denkd("convert", ASSETS / "en-dev.jsonl", dev) == 0
    assert denkd("convert", ASSETS / "es-raw.txt", target) == 0

    def stage(config, steps, sizes, **paths):
        overrides = {f"paths.{name}": str(path) for name, path in {**paths, "dev": dev}.items()}
        overrides.update({f"training.batcher.{size}": 12 for size in sizes})
        overrides.update({"training.max_steps": steps, "corpora.dev.limit": 4})
        train(ROOT / "configs" / f"{config}.cfg", folder / config, overrides=overrides)
        shutil.rmtree(folder / config / "model-best")
        return folder / config / "model-last"

    teacher = stage("teacher", 30, ["size"], train=source)
    sizes = ["source_size", "target_size"]
    teacher = stage("adapt", 2, sizes, train=source, target=target, teacher=teacher)
    assert denkd("label", teacher, target, folder / "labels.zip", "--samples", 2) == 0
    student = stage("student", 3, ["size"], labels=folder / "labels.zip", teacher=teacher)
    nlp = spacy.load(student)
    scored = Scored.by(nlp, read_gold(ASSETS / "es-test.jsonl", nlp), "student")
    assert scored.outcomes("viterbi").scores["ents_f"] > 0.7
    texts = (ASSETS / "es-raw.txt").read_text(encoding="utf-8").splitlines()[:20]
    for text, together in zip(texts, nlp.pipe(texts), strict=True):
        alone = pytest.approx([token._.uncertainty for token in nlp(text)], abs=1e-3)
        assert [token._.uncertainty for token in together] == alone
    shown = python(ROOT / "scripts/show.py", student, ASSETS / "es-new.txt", folder / "shown.txt")
    assert "LOC   Bogotá" in shown.stdout
