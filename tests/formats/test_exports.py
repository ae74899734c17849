"""Labels and texts in the forms that people have, which must never be misread in silence."""

import json

import openpyxl
import pytest
from helpers import ents

from spacy_denkd import DenkdError
from spacy_denkd.formats import read_records
from spacy_denkd.formats.names import read_names
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()
TEXT = "Eva Soto dejó Cusco."
WORDS = ["Eva", "Soto", "dejó", "Cusco", "."]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O"]
SPANS = [[0, 8, "PER"], [14, 19, "LOC"]]
FOUND = [("Eva Soto", "PER"), ("Cusco", "LOC")]
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value

#Text=Eva Soto dejó Cuscos.
2-1 30-33 Eva N *[4] PER[4]
2-2 34-38 Soto N *[4]|*[5] PER[4]|PART[5]
2-3 39-43 dejó V _ _
2-4 44-50 Cuscos N _ _
2-4.1 44-49 Cusco _ * LOC
2-5 50-51 . P _ _
"""


def task(kind, work="annotations", **more):
    def value(start, end, label):
        return {
            "start": start,
            "end": end,
            kind: [["NAME", label] if kind == "taxonomy" else label],
        }

    results = [{"type": kind, "value": value(*span) | more} for span in SPANS]
    return [{"data": {"text": TEXT}, work: [{"result": results}]}]


def tabbed(text):
    return "\n".join(x if x[:1] == "#" else x.replace(" ", "\t") for x in text.split("\n"))


def conllu(key):
    misc = ["_" if tag == "O" else f"Gloss=x|{key}={tag}" for tag in TAGS]
    rows = [
        f"{i} {w} _ X _ _ 0 dep _ {x}" for i, (w, x) in enumerate(zip(WORDS, misc, strict=True), 1)
    ]
    return tabbed("\n".join([*rows[:2], "3-4 dejóCusco _ _ _ _ _ _ _ _", *rows[2:]]))


def spelt():
    tags = ["B-PER", *["I-PER"] * 7, *"OOOOOO", "B-LOC", *["I-LOC"] * 4, "O"]
    return "## a\tcomment\n" + "\n".join(map("\t".join, zip(TEXT, tags, strict=True)))


@pytest.fixture
def read(tmp_path):
    def read(name, content, tags=True, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return list(read_records(path, NLP, Reading.of([path], **options), tags=tags))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gliner.json", [{"tokenized_text": WORDS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]}]),
        ("classes.json", {"classes": [], "annotations": [None, [TEXT, {"entities": SPANS}]]}),
        (
            "pairs.json",
            [{"text": TEXT, "entities": [{"span": x[:2], "type": x[2]} for x in SPANS]}],
        ),
        ("ner.json", [{"text": TEXT, "annotation_id": 1, "ner": SPANS}]),
        ("completions.json", task("labels", "completions")),
        ("taxonomy.json", task("taxonomy")),
        ("name.conllu", conllu("name")),
        ("ner.conllu", conllu("NER")),
        ("webanno.tsv", tabbed(WEBANNO)),
        ("spelt.tsv", spelt()),
        ("overlap.json", [{"text": TEXT, "spans": [*SPANS, [4, 8, "PART"]]}]),
    ],
)
def test_each_form_gives_the_same_entities(read, name, content):
    assert [ents(record.doc) for record in read(name, content, ignore="PART")] == [FOUND]


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "mentions": SPANS},
        {"text": TEXT, "annotation_id": 1, "names": [{"start": 0, "end": 8, "labels": ["PER"]}]},
        {"text": TEXT, "entities": {"PER": ["Eva Soto"]}},
        {"text": TEXT, "entities": ["Eva Soto"]},
        {"text": TEXT, "label": [], "gold": {"people": SPANS}},
        {"tokens": WORDS, "bio": TAGS},
        {"tokens": WORDS, "entities": [{"start": 0, "end": 2, "type": "PER"}]},
        {"data": {"text": TEXT}, "reviews": task("labels")[0]["annotations"]},
        *task("hypertextlabels", start="/p[1]/text()[1]"),
        *task("paragraphlabels"),
    ],
)
def test_labels_in_an_unknown_form_are_refused_unless_only_the_text_is_wanted(read, row):
    with pytest.raises(DenkdError, match=r"row 1: .*(looks like labels|do not label the char)"):
        read("a.json", [row])
    assert len(read("a.json", [row], tags=False)) == 1


def test_hipes_flag_ends_a_sentence(read):
    rows = "TOKEN NE-COARSE-LIT NE-FINE-LIT MISC\nEva B-PER B-PER EndOfSentence\nCusco B-LOC O _"
    assert [ents(x.doc) for x in read("a.tsv", tabbed(rows))] == [[("Eva", "PER")], FOUND[1:]]


BOTH = [(15, "PER"), (30, "LOC")]


def picked(read, *rows, text="Evaristo vio a Eva y a Eva en Cusco"):
    lines = [row if row.count(",") > 4 else f"{row},{text}" for row in rows]
    records = read("a.csv", "\n".join(["row,entity,label,start,end,text", *lines]))
    return [[(x.start_char, x.label_) for x in record.doc.ents] for record in records]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["1,Eva,PER,15,18", ",Cusco,LOC,,"], BOTH),
        (["1,Eva,PER,15,18", "2,Cusco,LOC,15,18"], BOTH),
        (["1,Eva,PER,15,18", "1,Cusco,LOC,,,"], BOTH),
        (["1,Eva,PER,15,18", "1,Cusco,o,30,35"], [(15, "PER")]),
        (["1,Eva,PER,15,18", "1,Eva,PER,15,18"], [(15, "PER"), (23, "PER")]),
        (["1,Eva,PER,15,18", "1,Cusco,LOC,,, Evaristo vio a Eva y a Eva en Cusco "], BOTH),
        (["1,Eva,PER,21,26"], [(23, "PER")]),
        (["1,Cusco,LOC,30,35", "1,Cusco,LOC,30,35"], [(30, "LOC")]),
    ],
)
def test_ordinary_edits_of_a_picked_table_keep_every_entity_in_its_place(read, rows, expected):
    assert picked(read, *rows) == [expected]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1,Eva,PER,30,35"], "stands 3 times in the text, at 0 and 15 and 23"),
        (["1,Eva,PER,0,8"], "stands 3 times"),
        (["1,Eva,PER,15,18", "1,Cusco,LOC,,,Evaristo vio a Eva y a Eva en Cusco."], "differs"),
        (["1,Eva,PER,15,18", ",Cusco,LOC,,,"], "has no text"),
    ],
)
def test_edits_that_leave_doubt_are_refused(read, rows, message):
    with pytest.raises(DenkdError, match=rf"line {len(rows) + 1}: .*{message}"):
        picked(read, *rows)


def test_a_line_end_inside_a_cell_counts_as_it_is_written(read):
    [record] = read("a.csv", 'text,label\r\n"Eva\r\nen Cusco","[[8, 13, ""LOC""]]"\r\n')
    assert (record.text, ents(record.doc)) == ("Eva\r\nen Cusco", FOUND[1:])


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ('1\t"Uno\n2\tDos\n3\tTres"\n4\tFin', ['"Uno', "Dos", 'Tres"', "Fin"]),
        ('1\t"Uno\n2\tDos', ['"Uno', "Dos"]),
        ('1\t"Uno\ny más"\n2\tDos', ["Uno\ny más", "Dos"]),
    ],
)
def test_a_stray_quote_between_tabs_merges_no_rows(read, rows, texts):
    assert [record.text for record in read("a.tsv", f"id\ttext\n{rows}")] == texts


@pytest.mark.parametrize("header", ["id,text,ward", "id,text,label"])
def test_a_cell_like_a_tag_leaves_a_table_of_articles_one(read, header):
    records = read("a.csv", f"{header}\n1,{TEXT},O\n2,{TEXT},B-WING")
    assert [(record.text, record.doc) for record in records] == [(TEXT, None)] * 2


def test_a_workbook_reads_as_it_is_shown(read, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("shown")
    book.active.append(["text"]), book.active.append(["A draft"])
    book.active.sheet_state, book.active = "hidden", 1
    for row in (["id", "code", "text", "note"], [7, 12345, "Uno_x000D_\nDos"]):
        sheet.append(row)
    for cell, pattern in {"A2": "000", "B2": r"000\-000", "D2": "0.0"}.items():
        sheet[cell].number_format = pattern
    book.save(tmp_path / "a.xlsx")
    [record] = read("a.xlsx", None)
    assert record.text == "Uno\r\nDos"
    assert record.fields == {"id": "007", "code": "012-345", "note": ""}
    sheet["C3"] = "=C2"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DenkdError, match="row 3: C3 is a formula whose value was not saved"):
        read("a.xlsx", None)


@pytest.mark.parametrize("separator", [",", ";", "\t", "xlsx"])
def test_a_name_may_hold_a_line_break(tmp_path, separator):
    path = tmp_path / ("a.xlsx" if separator == "xlsx" else "a.csv")
    if separator == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Eva\nSoto", "PER"]), book.active.append(["Cusco", "LOC"])
        book.save(path)
    else:
        path.write_text(f'"Eva\nSoto"{separator}PER\nCusco{separator}LOC')
    assert [ents(doc)[0] for doc in read_names(str(path), NLP, Reading(), {})] == FOUND


def test_a_lists_label_is_one_however_it_is_typed(tmp_path):
    rows = ["Jina,Aina", "a,FÁRMACO", "b,fa\u0301rmaco", "c,FÁRMACO.", "d,loc"]
    (tmp_path / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    docs = read_names(str(tmp_path / "a.csv"), NLP, Reading(), {"loc": "LOC"})
    assert [doc[0].ent_type_ for doc in docs] == [*["FÁRMACO"] * 3, "LOC"]
