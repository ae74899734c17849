"""Raw text is never taken for anything else, and no character of it is lost."""

import random
import re
from pathlib import Path

import pytest
from helpers import ROOT

from spacy_denkd.formats import read_records
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()
# Words that look like tags, separators, comments or numbers of rows.
TRICKY = ["o", "O", "e-mail", "E-mail", "S-Bahn", "U-Boot", "I-95", "B-52", "i-phone", "ONU", "#"]
TRICKY += ["1", "2", '"', ",", ";", "|", "e/o", "a|o", "Plan-B", "text", "label"]
PLAIN = ["Ontem", "Luis", "chegou", "Lisboa.", "dia,", "não", "中国", "Hoje"]


def check(texts, path):
    path.write_text("\n".join(texts), encoding="utf-8")
    assert [record.text for record in read_records(path, NLP, tags=False)] == texts


def test_sentences_with_words_that_look_like_tags_come_back_whole(tmp_path):
    rng = random.Random(0)
    for _ in range(1500):
        lines = []
        for _ in range(rng.choice([1, 1, 2, 3, 30])):
            words = rng.choices(TRICKY + PLAIN, k=rng.randint(1, 5))
            lines.append(" ".join([*words, rng.choice(PLAIN)]))
        check(lines, tmp_path / "a.txt")


@pytest.mark.parametrize(
    "text", ["Vitamina O", "O", "Boeing B-52\nBoeing B-17", "Die S-Bahn\nDie U-Bahn", "[1] Ana"]
)
def test_short_lines_that_end_like_rows_are_text(text, tmp_path):
    check(text.splitlines(), tmp_path / "a.txt")


def test_real_sentences_come_back_whole_alone_and_among_others(tmp_path):
    """The demo's sample, and Universal NER's prose too if it is in the folder `uner`."""
    texts = (ROOT / "assets/es-raw.txt").read_text(encoding="utf-8").splitlines()
    for path in sorted(Path(ROOT, "uner").glob("*/*.iob2")):
        texts += re.findall(r"# text = (.*)", path.read_text(encoding="utf-8"))
    rng = random.Random(0)
    for text in texts:
        check([text], tmp_path / "a.txt")
        check([text, *rng.sample(texts, rng.randint(1, 3))], tmp_path / "a")


def test_a_long_line_changes_nothing_about_the_others(tmp_path):
    lines = ["una línea que sigue en la siguiente y que llena casi todo el ancho"] * 20
    check(lines, tmp_path / "a.txt")
    check(["https://example.org/" + "a" * 200, *lines], tmp_path / "a.txt")
