import csv
import json
import subprocess
import sys
import time

import pytest
import spacy
import srsly
from helpers import ents, python
from spacy.tokens import DocBin

from spacy_denkd.annotation import tagging
from spacy_denkd.formats import read_docs

ROWS = [
    {"id": 7, "text": "Luis  left\nCabo Verde 😀", "meta": {"page": [1, 2]}},
    {"id": 8, "text": ""},
    {"id": 9, "text": "we met", "label": [[0, 2, "OLD"]]},
]


@pytest.fixture
def rows(tmp_path):
    srsly.write_jsonl(tmp_path / "in.jsonl", ROWS)
    return tmp_path / "in.jsonl"


def found(row):
    return [(row["text"][span["start"] : span["end"]], span["label"]) for span in row["spans"]]


def test_rows_keep_their_fields_and_read_back_as_a_source(denkd, run, nlp, rows, tmp_path):
    assert denkd("annotate", run.student, rows, "--output", tmp_path / "out.jsonl") == 0
    written = list(srsly.read_jsonl(tmp_path / "out.jsonl"))
    assert [
        {k: v for k, v in row.items() if k not in ("spans", "uncertainty")} for row in written
    ] == ROWS
    expected = [("Luis", "PER"), ("Cabo Verde", "LOC")]
    assert found(written[0])[:2] == expected
    confidence = [entity._.confidence for entity in nlp(ROWS[0]["text"]).ents]
    assert [span["confidence"] for span in written[0]["spans"]] == pytest.approx(confidence)
    assert [span["text"] for span in written[0]["spans"]][:2] == ["Luis", "Cabo Verde"]
    assert written[0]["uncertainty"] == pytest.approx(nlp(ROWS[0]["text"])._.uncertainty)
    docs = list(read_docs(tmp_path / "out.jsonl", nlp))
    assert [ents(doc) for doc in docs] == [found(written[0]), [("we", "OLD")]]
    assert all(doc.has_annotation("ENT_IOB") for doc in docs)


def test_a_docbin_holds_the_confidence_and_the_fields(denkd, run, nlp, rows, tmp_path):
    assert denkd("annotate", run.student, rows, "--output", tmp_path / "out.spacy") == 0
    doc, *others = DocBin().from_disk(tmp_path / "out.spacy").get_docs(nlp.vocab)
    assert (doc.text, len(others)) == (ROWS[0]["text"], 2)
    assert doc.ents[0]._.confidence == pytest.approx(nlp(doc.text).ents[0]._.confidence)
    assert json.loads(doc.user_data["fields"]) == {"id": 7, "meta": {"page": [1, 2]}}


def test_min_confidence_drops_the_entities_below_it(denkd, run, nlp, rows, tmp_path):
    entities = sorted(nlp(ROWS[0]["text"]).ents, key=lambda entity: entity._.confidence)
    threshold = (entities[-1]._.confidence + entities[-2]._.confidence) / 2
    options = ("--min-confidence", threshold, "--output", tmp_path / "out.jsonl")
    assert denkd("annotate", run.student, rows, *options) == 0
    first = next(iter(srsly.read_jsonl(tmp_path / "out.jsonl")))
    assert found(first) == [(entities[-1].text, entities[-1].label_)]


def test_it_answers_before_standard_input_ends_and_keeps_progress_off_the_output(run):
    command = [sys.executable, "-m", "spacy_denkd", "annotate", run.student, "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(b"Luis left Oslo\n" * 4000)
        first = json.loads(process.stdout.readline())
        rest, errors = process.communicate(timeout=100)
    assert found(first) == [("Luis", "PER"), ("Oslo", "LOC")]
    assert [json.loads(line)["text"] for line in rest.splitlines()] == ["Luis left Oslo"] * 3999
    assert errors == b"standard input: read 4,000 line(s) of raw text. Nothing was left out.\n"


@pytest.fixture
def tagged(monkeypatch):
    """The texts that reach the pipeline."""
    texts, tokenise = [], tagging.tokenise
    monkeypatch.setattr(tagging, "tokenise", lambda *x: texts.append(x[1]) or tokenise(*x))
    return texts


def test_a_killed_run_goes_on_where_it_stopped(denkd, run, tmp_path, tagged):
    (path := tmp_path / "in.txt").write_text("".join(f"Luis left {i}\n" for i in range(6000)))
    command = [sys.executable, "-m", "spacy_denkd", "annotate", run.student, "-", "--output", "a"]
    with subprocess.Popen(command, bufsize=0, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        process.stdin.write(path.read_bytes())
        kept = tmp_path / "a.unfinished"
        while process.poll() is None and not (kept.exists() and kept.stat().st_size > 50_000):
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "a").exists()
    assert denkd("annotate", run.student, path, "--output", tmp_path / "a") == 0
    assert 0 < len(tagged) < 5900
    assert [x["text"] for x in srsly.read_jsonl(tmp_path / "a")] == path.read_text().splitlines()
    assert sorted(x.name for x in tmp_path.iterdir()) == ["a", "in.txt"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.spacy"])
def test_a_mended_input_goes_on_from_its_bad_row(denkd, run, nlp, tmp_path, tagged, name):
    def annotate(last, *options, output=name):
        tagged.clear()
        rows = [json.dumps({"id": i, "text": f"Luis left Oslo {i:0200}"}) for i in range(300)]
        (tmp_path / "in.jsonl").write_text("\n".join([*rows, last]))
        arguments = (run.student, tmp_path / "in.jsonl", "--output", tmp_path / output)
        return denkd("annotate", *arguments, *options)

    def read(name):
        if not name.endswith(".spacy"):
            return (tmp_path / name).read_bytes()
        docs = DocBin().from_disk(tmp_path / name).get_docs(nlp.vocab)
        return [(doc.text, ents(doc), doc.user_data) for doc in docs]

    assert "line 301: this is not JSON" in annotate("{")
    assert annotate('{"text": "Omar"}') == 0
    assert 0 < len(tagged) < 100
    assert annotate('{"text": "Omar"}', output=f"whole-{name}") == 0
    assert read(name) == read(f"whole-{name}")
    assert annotate("{") and annotate('{"text": "Omar"}', "--min-confidence", 0.5) == 0
    assert len(tagged) == 301


def test_no_column_of_the_input_is_lost_to_one_of_ours(denkd, run, tmp_path):
    theirs = {"uncertainty": "high", "Spans": 2, "input_uncertainty": "low"}
    srsly.write_jsonl(tmp_path / "in.jsonl", [{"text": "Luis", **theirs}])
    assert denkd("annotate", run.student, tmp_path / "in.jsonl", "--output", tmp_path / "a") == 0
    [row] = srsly.read_jsonl(tmp_path / "a")
    kept = {"input_input_uncertainty": "high", "input_Spans": 2, "input_uncertainty": "low"}
    assert kept.items() < row.items()


def test_a_null_text_is_counted_and_the_rest_goes_on(denkd, run, tmp_path, capsys):
    srsly.write_jsonl(tmp_path / "in.jsonl", [{"text": None}, {"text": "Luis"}, {"id": 3}])
    assert denkd("annotate", run.student, tmp_path / "in.jsonl", "--output", tmp_path / "a") == 0
    assert [row["text"] for row in srsly.read_jsonl(tmp_path / "a")] == ["Luis"]
    assert 'read 1 row(s). Left out 2 row(s) with no "text"' in capsys.readouterr().err


def test_a_spreadsheet_gets_an_entity_to_a_row_and_no_formula(denkd, run, tmp_path):
    text = 'id;label;title;body\n-1;@Perú;=Luis;"Luis left\nOslo"\n2;+x;we met;\n'
    (tmp_path / "in.csv").write_text(text, encoding="utf-8")
    options = ("--text-column", "Title", "--text-column", "body", "--output", tmp_path / "a.csv")
    assert denkd("annotate", run.student, tmp_path / "in.csv", *options) == 0
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,id,input_label,column,")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    shown = [[row[x] for x in ("id", "input_label", "entity", "label", "start")] for row in rows]
    assert shown[-4:-1] == [
        ["-1", "'@Perú", "Luis", "PER", "0"],
        ["-1", "'@Perú", "Oslo", "LOC", "10"],
        ["2", "'+x", "", "", ""],
    ]
    assert [row["column"] for row in rows[-4:]] == ["body", "body", "title", "body"]
    assert rows[0]["context"] == "'=Luis"


def test_a_late_fault_leaves_the_old_output(run, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "Luis left Oslo"}\n' * 4000 + "{")
    (tmp_path / "out.jsonl").write_text("old")
    arguments = ("annotate", run.student, "in.jsonl", "--output", "out.jsonl")
    result = python("-m", "spacy_denkd", *arguments, cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: in.jsonl, line 4001: this is not JSON")
    assert "The work is kept in out.jsonl.unfinished" in result.stderr
    assert (tmp_path / "out.jsonl").read_text() == "old"


def test_what_it_cannot_do_is_refused(denkd, run, rows, tmp_path):
    spacy.blank("xx").to_disk(tmp_path / "blank")
    assert "would replace the input" in denkd("annotate", run.student, rows, "--output", rows)
    assert "is a folder" in denkd("annotate", run.student, rows, "--output", tmp_path)
    assert "End it in .jsonl" in denkd("annotate", run.student, rows, "--output", "a.xlsx")
    assert "--format is" in denkd("annotate", run.student, rows, "--format", "xml")
    assert "from 0 to 1" in denkd("annotate", run.student, rows, "--min-confidence", 80)
    assert "no confidence" in denkd("annotate", tmp_path / "blank", rows, "--min-confidence", 0.5)
