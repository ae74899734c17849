import json

import pytest
import srsly
from helpers import ents, scripted

from spacy_denkd.annotation.picking import pick
from spacy_denkd.formats import read_docs, read_records

DOUBTFUL = {"O": 0.55, "B-LOC": 0.45}
TEXTS = [
    "we met Luis near Cabo Verde today",
    '= we saw "Oslo" and 😀 Omar',
    "we met in the near and",
]


@pytest.fixture
def text(tmp_path):
    srsly.write_jsonl(tmp_path / "in.jsonl", ({"id": i, "text": x} for i, x in enumerate(TEXTS)))
    return tmp_path / "in.jsonl"


def test_it_picks_doubtful_readable_sentences_that_are_unlike_each_other(tmp_path):
    nlp = scripted({"Aa": DOUBTFUL, "Bb": DOUBTFUL, "Cc": {"O": 0.6, "B-LOC": 0.4}})
    lines = ["Aa Bb is here. It is all sure.", "Aa Bb was here.", "Cc is here too.", "Aa Bb."]
    lines += ["Aa Bb is here.", "Aa Bb Cc " * 30, *(f"Line {i} is sure." for i in range(200))]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    rows, seen = pick(nlp, read_records(tmp_path / "a.txt", nlp), 3)
    assert [row.text[:2] for row in rows] == ["Aa", "Cc", "Aa"]
    assert {rows[0].text, rows[2].text} == {"Aa Bb is here.", "Aa Bb was here."}
    assert seen == {"eligible": 205, "unreadable": 2}
    assert "199" not in nlp.vocab.strings


def test_a_frequent_name_is_worth_checking_however_sure_the_model_is(tmp_path):
    nlp = scripted({"Lima": {"B-LOC": 0.99, "O": 0.01}, "Aa": DOUBTFUL, "Bb": {"B-LOC": 0.6}})
    lines = ["Aa is here too.", "Bb is here too.", *(f"Lima is {i} too." for i in range(4))]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    rows, _ = pick(nlp, read_records(tmp_path / "a.txt", nlp), 2)
    assert [row.text.split()[0] for row in rows] == ["Lima", "Bb"]


def test_what_is_labelled_already_is_not_picked_again(denkd, run, text, tmp_path):
    def picked(name, *options):
        assert denkd("pick", run.student, text, "--output", tmp_path / name, *options) == 0
        return {row["id"] for row in srsly.read_jsonl(tmp_path / name)}

    first = picked("first.jsonl", "--n", 2)
    assert picked("second.jsonl", "--exclude", tmp_path / "first.jsonl") == {0, 1, 2} - first
    assert "no sentence to pick" in denkd("pick", run.student, text, "--exclude", text)


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "doccano", "prodigy", "label-studio"])
def test_every_format_reads_back_as_the_same_entities(
    denkd, run, nlp, text, tmp_path, format, capsys
):
    path = tmp_path / f"out.{format if format in ('csv', 'conll') else 'json'}"
    assert denkd("pick", run.student, text, "--format", format, "--output", path) == 0
    if format == "label-studio":
        assert '<Label value="SHIP"/>' in capsys.readouterr().err
        tasks = json.loads(path.read_text(encoding="utf-8"))
        srsly.write_json(path, [task | {"annotations": task["predictions"]} for task in tasks])
    found = {doc.text: ents(doc) for doc in read_docs(path, nlp)}
    assert found == {doc.text: ents(doc) for doc in nlp.pipe(TEXTS)}


def test_a_sheet_is_corrected_by_its_words_and_may_be_sorted(nlp, tmp_path):
    rows = ["row,entity,label,start,end,text", "1,Cabo Verde,LOC,5,9,Luis Cabo Verde"]
    rows += ["2,,,,,we met", "1,Luis,PER,,,Luis Cabo Verde"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    found = [ents(doc) for doc in read_docs(tmp_path / "a.csv", nlp)]
    assert found == [[("Luis", "PER"), ("Cabo Verde", "LOC")], []]


def test_a_file_that_may_hold_corrections_is_never_replaced_unasked(denkd, run, text, tmp_path):
    (path := tmp_path / "tasks.csv").write_text("an hour of work")
    for command in (("pick", run.student, text), ("config", "student")):
        assert "may hold your edits" in denkd(*command, "--output", path)
    assert path.read_text() == "an hour of work"
    assert denkd("pick", run.student, text, "--output", path, "--force") == 0
    assert "Cabo Verde" in path.read_text(encoding="utf-8")
