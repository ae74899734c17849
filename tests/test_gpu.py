"""These need a GPU, with a CUDA build of torch and CuPy."""

import subprocess
import sys

import pytest
import spacy
import srsly
import torch
from helpers import QUICK, ents, save_encoder, sentences, write_columns

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")

TEXT, FOUND = "we met Omar in Lima", [("Omar", "PER"), ("Lima", "LOC")]


def on_gpu(*arguments):
    """In a process of its own, because Thinc stays on the device."""
    command = [sys.executable, "-m", "spacy_denkd", *map(str, arguments), "--gpu-id", "0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture
def inputs(tmp_path, cache):
    source = write_columns(tmp_path / "en.conll", sentences(200))
    target = tmp_path / "raw.txt"
    target.write_text("\n".join(" ".join(words) for words, _ in sentences(100, 1)))
    encoder = save_encoder(tmp_path / "encoder", head=True)
    return ["--source", source, "--target", target, "--lang", "cy", "--encoder", encoder, *QUICK]


@pytest.mark.parametrize(
    "options",
    [
        ("--method", "prose", "--masked_words.components.masked_words.known_below", 0),
        ("--method", "denkd", "--samples", 2),
        ("--student", "student-small", "--student.training.max_steps", 100),
        ("--student", "student-cnn", "--student.training.max_steps", 100),
    ],
    ids=lambda options: options[1],
)
def test_a_student_from_the_gpu_tags_on_the_cpu(inputs, tmp_path, options):
    on_gpu("train", *inputs, "--output", tmp_path / "run", *options)
    assert ents(spacy.load(tmp_path / "run/model")(TEXT)) == FOUND


def test_partial_gold_adds_a_label_on_the_gpu(inputs, tmp_path):
    marked = [(x, ["B-DATE" if y == "today" else "O" for y in x]) for x, _ in sentences(150, 2)]
    gold = write_columns(tmp_path / "dates.conll", marked)
    on_gpu("train", *inputs, "--output", tmp_path / "run", "--method", "prose", "--gold", gold)
    assert "DATE" in spacy.load(tmp_path / "run/model").pipe_labels["ner"]


def test_the_gpu_finds_the_entities_that_the_cpu_does(denkd, run, corpus, tmp_path):
    on_gpu("annotate", run.student, corpus / "raw.spacy", "--output", tmp_path / "gpu.jsonl")
    assert not denkd(
        "annotate", run.student, corpus / "raw.spacy", "--output", tmp_path / "cpu.jsonl"
    )
    gpu, cpu = (
        [(x["start"], x["end"], x["label"]) for row in srsly.read_jsonl(path) for x in row["spans"]]
        for path in (tmp_path / "gpu.jsonl", tmp_path / "cpu.jsonl")
    )
    assert len(cpu) > 100
    assert gpu == cpu
