import shutil

import pytest
import spacy
import srsly
from helpers import ROOT, ents

ASSETS = ROOT / "assets"
# A sentence with a gap, places that training sees in it, and then another sentence and place.
UNSPACED = [
    (
        "彼は{}に住んでいます。",
        ["大阪", "京都", "ロンドン"],
        "彼女は昨日、{}に着きました。",
        "東京",
    ),
    ("เขาอาศัยอยู่ที่{}มานาน", ["เชียงใหม่", "ญี่ปุ่น", "ลอนดอน"], "เธอเดินทางไป{}เมื่อวาน", "ฝรั่งเศส"),
]


@pytest.fixture
def folder(tmp_path, cache):
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes of weights


def test_xlm_r_learns_spanish_entities_from_the_english_sample(denkd, folder):
    settings = {
        "encoder": "FacebookAI/xlm-roberta-base",
        "max-target": 24,
        "samples": 2,
        "corpora.dev.limit": 2,
        "training.max_steps": 2,
        "training.batcher.size": 10,
        "training.batcher.source_size": 8,
        "training.batcher.target_size": 8,
        # So few steps need higher rates.
        "teacher.training.max_steps": 48,
        "teacher.training.optimizer.learn_rate.rate": 0.0001,
        "teacher.training.optimizer.head_learn_rate.rate": 0.004,
    }
    options = [part for name, value in settings.items() for part in (f"--{name}", value)]
    options += ["--source", ASSETS / "en-train.jsonl", "--target", ASSETS / "es-raw.txt"]
    rows = [
        {"text": text.format(x), "label": [[text.index("{"), text.index("{") + len(x), "LOC"]]}
        for text, places, *_ in UNSPACED
        for x in 4 * places
    ]
    srsly.write_jsonl(folder / "more.jsonl", rows)
    options += ["--source", folder / "more.jsonl"]
    assert denkd("train", *options, "--lang", "es", "--output", folder / "es") == 0
    student, scores = folder / "es/model", folder / "scores.json"
    assert denkd("evaluate", student, ASSETS / "es-test.jsonl", "--json", scores) == 0
    assert srsly.read_json(scores)["ents_f"] > 0.7
    # In bf16, rounding depends on the batch's shape, and would hide a leak between its texts.
    nlp = spacy.load(student, config={"components.ner.model.tok2vec.precision": "fp32"})
    texts = (ASSETS / "es-raw.txt").read_text(encoding="utf-8").splitlines()[:20]
    for text, together in zip(texts, nlp.pipe(texts), strict=True):
        alone = pytest.approx([token._.uncertainty for token in nlp(text)], abs=1e-4)
        assert [token._.uncertainty for token in together] == alone
    new = (ASSETS / "es-new.txt").read_text(encoding="utf-8").splitlines()
    assert ("Bogotá", "LOC") in [entity for doc in nlp.pipe(new) for entity in ents(doc)]
    for *_, text, place in UNSPACED:
        assert ents(nlp(text.format(place))) == [(place, "LOC")]
