"""Tables of texts, and what annotation tools export."""

import csv
import json
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
import srsly
from helpers import ents

from spacy_denkd import DenkdError
from spacy_denkd.formats import read_docs, read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()
TEXT = "Ana vive en Lima"
ANA, LIMA = {"start": 0, "end": 3, "label": "PER"}, {"start": 12, "end": 16, "label": "LOC"}
ARTICLES = [
    {"id": "1", "title": "Uno", "body": 'Dijo "sí", en Bogotá;\nluego se fue.'},
    {"id": "2", "title": "Dos", "body": '"Hola" dijo Ana.'},
]


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        srsly.write_jsonl(tmp_path / "a.jsonl", ({"text": TEXT, **row} for row in rows))
        return list(read_docs(tmp_path / "a.jsonl", NLP))

    return read


@pytest.mark.parametrize("form", [",", ";", "\t", "xlsx", "parquet", "json", "jsonl"])
def test_texts_come_from_their_columns_with_the_other_fields(form, tmp_path, monkeypatch):
    path = tmp_path / f"a.{'csv' if len(form) == 1 else form}"
    rows = [["Our articles"], [], list(ARTICLES[0]), [], *(list(x.values()) for x in ARTICLES)]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif form == "parquet":
        import datasets

        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
        datasets.Dataset.from_list(ARTICLES).to_parquet(path)
    elif form in ("json", "jsonl"):
        (srsly.write_json if form == "json" else srsly.write_jsonl)(path, ARTICLES)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=form).writerows(rows)
    records = read_records(path, NLP, Reading(text_columns=["Title", "body"]))
    assert [(record.text, record.fields) for record in records] == [
        (row[key], {"id": row["id"], "column": key})
        for row in ARTICLES
        for key in ("title", "body")
    ]
    with pytest.raises(DenkdError, match=r'no column "bdy".*columns are: id, title, body'):
        list(read_records(path, NLP, Reading(text_columns=["bdy"])))


def test_entities_cannot_belong_to_two_text_columns(tmp_path):
    row = {"title": "Lima", "body": "Vive en Oslo", "spans": [[0, 4, "LOC"]]}
    srsly.write_jsonl(tmp_path / "a.jsonl", [row])
    with pytest.raises(DenkdError, match=r"line 1: .* Give one --text-column"):
        list(read_records(tmp_path / "a.jsonl", NLP, Reading(text_columns=["title", "body"])))


def test_tabs_need_no_quotes(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Hola" dijo Ana\n2\tSí, "no\n')
    texts = [record.text for record in read_records(tmp_path / "a.tsv", NLP)]
    assert texts == ['"Hola" dijo Ana', 'Sí, "no']


def test_what_a_person_edited_outranks_the_spans_that_came_along(read, capsys):
    docs = read(
        {"spans": [ANA], "label": [[12, 16, "LOC"]]},
        {"spans": [], "entities": [{"start_offset": 12, "end_offset": 16, "label": "LOC"}]},
        {"spans": [ANA], "label": []},
        {"spans": [LIMA], "label": ["politics"]},
        {"spans": [LIMA], "label": [[0, 3, "PER"]], "answer": "accept"},
        {"label": [[12, 16, "LOC"]], "answer": "no"},
    )
    lima = [("Lima", "LOC")]
    assert [ents(doc) for doc in docs] == [lima, lima, [], lima, lima, lima]
    assert 'read 6 row(s). Left out the "spans" of 2 row(s)' in capsys.readouterr().err


def test_prodigy_gives_only_what_was_accepted(read, capsys):
    whole, empty, binary, merged = read(
        {"spans": [LIMA], "answer": "accept", "_view_id": "ner_manual"},
        {"spans": [LIMA], "answer": "reject"},
        {"answer": "accept"},
        {"spans": [LIMA], "answer": "accept", "_view_id": "ner"},
        {"spans": [ANA | {"answer": "reject"}, LIMA | {"answer": "accept"}], "answer": "accept"},
    )
    tags = [[token.ent_iob_ for token in doc] for doc in (whole, empty, binary, merged)]
    assert tags == [list("OOOB"), list("OOOO"), ["", "", "", "B"], ["", "", "", "B"]]
    said = capsys.readouterr().err
    assert "Left out 1 row(s) whose answer is reject or ignore (line 2)" in said
    assert "Left out 1 rejected span(s)" in said


def test_label_studio_gives_only_a_persons_finished_annotation(tmp_path, capsys):
    def work(span, **more):
        value = {**span, "labels": [span["label"]], "text": TEXT[span["start"] : span["end"]]}
        del value["label"]
        return {"result": [{"type": "labels", "value": value}, {"type": "relation"}], **more}

    tasks = [
        {"annotations": [work(LIMA)]},
        {"annotations": []},
        {"annotations": [work(ANA, was_cancelled=True)]},
        {"annotations": [work(LIMA, updated_at="2026-02"), work(ANA, updated_at="2026-01")]},
    ]
    shared = {"data": {"text": TEXT}, "predictions": [work(ANA)]}
    srsly.write_json(tmp_path / "a.json", [shared | task for task in tasks])
    assert [ents(doc) for doc in read_docs(tmp_path / "a.json", NLP)] == [[("Lima", "LOC")]] * 2
    assert "Left out 2 task(s) without a finished annotation" in capsys.readouterr().err


def test_a_browsers_offsets_are_moved_back_after_an_emoji(read):
    text = "😀😀 Ana y Luis"
    spans = [{"start": 5, "end": 8, "label": "PER", "text": "Ana"}, [11, 15, "PER"]]
    assert ents(*read({"text": text, "label": spans})) == [("Ana", "PER"), ("Luis", "PER")]
    assert ents(*read({"text": text, "label": [[3, 6, "PER"]]})) == [("Ana", "PER")]
    with pytest.raises(DenkdError, match='covers "Lima", and says that it is "Quito"'):
        read({"spans": [LIMA | {"text": "Quito"}]})


def test_doccanos_members_do_not_unlabel_each_others_texts(tmp_path):
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        for own, member in enumerate(("admin", "other")):
            rows = [
                {"id": i, "text": TEXT, "label": [[0, 3, "PER"]] * (i == own), "Comments": []}
                for i in range(3)
            ]
            archive.writestr(f"{member}.jsonl", "\n".join(map(json.dumps, rows)))
    assert [len(doc.ents) for doc in read_docs(tmp_path / "all.zip", NLP)] == [1, 1, 0]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["", "a.ann", "a.txt"])
def test_brat_is_read_by_its_folder_or_either_file(tmp_path, name, end):
    text = f"Nada.{end}{end}{TEXT}{end}"
    (tmp_path / "a.txt").write_bytes(text.encode())
    start = text.index("Lima")
    (tmp_path / "a.ann").write_text(f"T1\tLOC {start} {start + 4}\tLima\n#1\tNote T1\tsure\n")
    assert [ents(doc) for doc in read_docs(tmp_path / name, NLP)] == [[], [("Lima", "LOC")]]
    (tmp_path / "a.ann").write_text("T1\tLOC 0 4\tLima\n")
    with pytest.raises(DenkdError, match=r'a\.ann, line 1: the text does not have "Lima"'):
        list(read_docs(tmp_path / name, NLP))


@pytest.mark.parametrize(
    "name", ["label-studio.json", "label-studio-min.json", "label-studio.csv", "doccano.zip"]
)
def test_what_the_real_tools_exported(name):
    """round_trip.py made these, with Label Studio 1.23 and doccano 1.8."""
    docs = read_docs(Path(__file__).with_name("exports") / name, NLP)
    assert {doc[-1].text: ents(doc) for doc in docs} == {
        "today": [("Luis", "PER"), ("Cabo Verde", "LOC"), ("today", "DATE")],
        "Oslo": [("Omar", "PER"), ("Oslo", "LOC")],
        "and": [],
    }
