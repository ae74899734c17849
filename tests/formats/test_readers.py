import csv
import io
import json
import random
import re

import pytest
from helpers import ents

from spacy_denkd import DenkdError
from spacy_denkd.formats import read_docs
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()
SENTENCES = [
    [("#", "O"), ("Río", "B-LOC"), ("Negro", "I-LOC"), ("Lima", "B-LOC"), (",", "O"), ("O", "O")],
    [('"', "O"), ("Ana", "B-PER"), ("a:b", "O"), (";", "O"), ('"', "O")],
]
WORDS = [[word for word, _ in sentence] for sentence in SENTENCES]
EXPECTED = [[("Río Negro", "LOC"), ("Lima", "LOC")], [("Ana", "PER")]]


def columns(row):
    return "\n\n".join(
        "\n".join(row.format(w=w, t=t, i=i, s=s) for i, (w, t) in enumerate(sentence, 1))
        for s, sentence in enumerate(SENTENCES, 1)
    )


def spreadsheet(**dialect):
    file = io.StringIO()
    rows = [("Word", "Label"), *SENTENCES[0], ("", ""), *SENTENCES[1]]
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(*rows):
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue()


TOKEN_ROWS = [{"tokens": [w for w, _ in s], "ner_tags": [t for _, t in s]} for s in SENTENCES]
FORMS = {
    "tabs.tsv": columns("{w}\t{t}"),
    "tabs.txt": columns("{w}\t{t}"),
    "spaces.conll": columns("{w}  {t} "),
    "windows.tsv": "\ufeff" + columns("{w}\t{t}").replace("\n", "\r\n"),
    "conll2003.conll": "-DOCSTART- -X- -X- O\n\n" + columns("{w} NN I-NP {t}"),
    "universal.iob2": "# sent_id = 1\n" + columns("{i}\t{w}\t{t}\t-\t-"),
    "wikiann.txt": columns("zh-yue:{w}\t{t}"),
    "title.tsv": "Our names, May\n\n" + columns("{w}\t{t}\t"),
    "tag-first.tsv": "tag\ttoken\n" + columns("{t}\t{w}"),
    "commas.csv": spreadsheet(),
    "title.csv": "Our names\n" + spreadsheet(delimiter=";"),
    "quoted.tsv": spreadsheet(delimiter="\t", quoting=csv.QUOTE_ALL),
    "underscores.conll": columns("{w} {t}").replace("B-", "B_").replace("I-", "I_"),
    "suffixes.txt": re.sub(r"([BI])-(\w+)", r"\2-\1", columns("{w} {t}")),
    "numbers.tsv": columns("{s}\t{i}\t{w}\t{t}"),
    "webanno.tsv": columns("{s}-{i}\t{w}\t{t}"),
    "ids-and-no-gaps.tsv": columns("s{s}\t{w}\t{t}").replace("\n\n", "\n"),
    "gaps-within-ids.tsv": "sentence\tword\ttag\n" + columns("{s}\t{w}\t{t}\n"),
    "notes.tsv": "token\ttag\tnotes\n" + columns("{w}\t{t}").replace("B-PER", "B-PER\tsure?"),
    "spaced.csv": spreadsheet(quoting=csv.QUOTE_ALL)
    .replace('","', '", "')
    .replace('", "", ', '",", '),
    "tag-first.txt": columns("{t}\t{w}"),
    "short-row.conll": columns("{w} N {t}").replace("Lima N", "Lima"),
    "narrow-start.conll": columns("{w} N {t}").replace(" N ", " ", 2),
    "wikiner.txt": "\n".join(" ".join(f"{w}|X|{t}" for w, t in s) for s in SENTENCES),
    "rows.tsv": "text\tlabels\n"
    + "\n".join("\t".join(map(" ".join, zip(*s, strict=True))) for s in SENTENCES),
    "array.json": json.dumps(TOKEN_ROWS, indent=1),
    "pandas.csv": table(["tokens", "ner_tags"], *(row.values() for row in TOKEN_ROWS)),
    "tokens.jsonl": jsonl(*TOKEN_ROWS),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_docs(path, NLP, Reading.of([path], **options)))

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_docs(read, name):
    docs = read(name, FORMS[name])
    assert [[token.text for token in doc] for doc in docs] == WORDS
    assert [ents(doc) for doc in docs] == EXPECTED


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES", "BILOU", "BMES"])
def test_random_entities_come_back_from_every_scheme(read, scheme):
    rng, lines, expected, before = random.Random(0), [], [], None
    single, last = {"BIOES": "SE", "BMES": "SE", "BILOU": "UL"}.get(scheme, "BI")
    for _ in range(300):
        label, size = rng.choice(["A", "B-2", None]), rng.randint(1, 4)
        prefixes = (
            [single] if size == 1 else ["B", *("M" if scheme == "BMES" else "I") * (size - 2), last]
        )
        if scheme == "IOB1" and label != before:
            prefixes[0] = "I"
        if label:
            expected.append((len(lines), len(lines) + size, label))
        lines += [f"w {prefix}-{label}" if label else "w O" for prefix in prefixes]
        before = label
    [doc] = read("a.conll", "\n".join(lines))
    assert [(entity.start, entity.end, entity.label_) for entity in doc.ents] == expected


def test_universal_ners_earlier_tags_and_klues_comments_are_passed_over(read):
    rows = "1\tU\tO\tB-PER\t-\n2\tSplitu\tB-LOC\tB-ORG\t-\n3\tje\tO\tO\t-\n"
    assert [ents(doc) for doc in read("hr.iob2", rows)] == [[("Splitu", "LOC")]]
    rows = "## 컬럼명 : CHAR\tNE_TAG\n## s1\t<서울:LC> 가\n서\tB-LC\n울\tI-LC\n \tO\n가\tO\n"
    assert [(doc.text, ents(doc)) for doc in read("ko.tsv", rows)] == [
        ("서울 가", [("서울", "LC")])
    ]


def test_the_text_comment_gives_the_spaces(read):
    [doc] = read("a.iob2", "# text = En Lima, hoy\n1\tEn\tO\n2\tLima\tB-LOC\n3\t,\tO\n4\thoy\tO\n")
    assert doc.text == "En Lima, hoy"


def test_bare_labels_are_read_and_the_guess_is_said(read, capsys):
    [doc] = read("a.conll", "En O\nRío LOC\nNegro LOC\nAna PER\n")
    assert ents(doc) == [("Río Negro", "LOC"), ("Ana", "PER")]
    assert "Took 3 bare tag(s) to continue a neighbour" in capsys.readouterr().err


def test_between_tabs_quotes_belong_to_the_token(read):
    [doc] = read("a.iob2", '1\t""\tO\n2\t"Hoy"\tO\n3\t""""\tO\n4\tNueva York\tB-LOC\n')
    assert [token.text for token in doc] == ['""', '"Hoy"', '"', "Nueva York"]


def test_a_title_is_counted(read, capsys):
    read("a.tsv", FORMS["title.tsv"])
    said = "read 2 sentence(s) in columns. Left out 1 line(s) as a title (line 1).\n"
    assert capsys.readouterr().err.endswith(said)


def test_a_span_inside_a_token_is_kept_and_reported(read, capsys):
    [doc] = read("a.jsonl", jsonl({"text": "Limas Hafen", "label": [[0.0, 4.0, "LOC"]]}))
    assert (doc.text, ents(doc)) == ("Limas Hafen", [("Lima", "LOC")])
    assert "for 1 span(s) that begin or end inside one (line 1)" in capsys.readouterr().err


def test_labels_are_renamed_and_ignored(read):
    docs = read("a.tsv", FORMS["tabs.tsv"], map="PER=PERSON", ignore=["LOC,DATE"])
    assert [ents(doc) for doc in docs] == [[], [("Ana", "PERSON")]]
    assert {token.ent_iob_ for token in docs[0]} == {"O"}


def test_the_format_can_be_named_where_the_content_leaves_doubt(read):
    assert [doc.text for doc in read("a.txt", "Lima B-LOC")] == ["Lima B-LOC"]
    assert ents(*read("a.txt", "Lima B-LOC", input_format="conll")) == [("Lima", "LOC")]
    assert len(read("a.conll", "En O\nLima B-LOC", input_format="text")) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Llueve, hoy. ¿Y tú?\n\n  Sí\n"),
        ("a.jsonl", jsonl({"text": "Llueve, hoy. ¿Y tú?"}, {"text": " "}, {"text": "Sí"})),
    ],
)
def test_raw_text_is_cut_into_sentences_without_annotation(read, name, content):
    docs = read(name, content)
    assert [doc.text for doc in docs] == ["Llueve, hoy.", "¿Y tú?", "Sí"]
    assert not any(doc.has_annotation("ENT_IOB") for doc in docs)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    content = FORMS["tabs.tsv"].encode(encoding)
    with pytest.raises(DenkdError, match=r"line [12]: the text is not utf-8.*--encoding"):
        read("a.tsv", content)
    assert [ents(doc) for doc in read("a.tsv", content, encoding=encoding)] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "", "line 1: the file is empty"),
        ("a.tsv", "En\tO\nLima\n.\tO\n", 'line 2: "Lima" has no tag'),
        ("a.tsv", "Lima\tX-LOC\nhoy\tO\n", 'line 1: "X-LOC" is not a tag'),
        ("a.tsv", "En\tO\n\tB-LOC\n", "line 2: .* has no token"),
        ("a.conll", "En O\nla O\nNew York B-LOC\n", "line 3: the row has 3 columns"),
        ("a.tsv", "Lima\tB-ORG\tB-LOC\n", "line 1: it is not clear which column"),
        ("a.conll", "Just some prose.\n", "line 1: no line here has a token and then a tag"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: this is not JSON"),
        ("a.jsonl", '{"text": "\\ud83d"}', "line 1: this is not JSON"),
        ("a.json", '[{"text": "a"}, 3]', "row 2: this is not a JSON object"),
        ("a.json", '\n[\n{"text": "a"},\n]', "line 4: this is not JSON"),
        ("a.conll", "Ontem o Luis chegou a Lisboa.", "line 1: no line here .* --input-format text"),
        ("a.conll", "En P O\nla D O\nNueva York B-LOC\n", 'line 3: "Nueva York" may be one token'),
        ("a.conll", "San Juan B-LOC\nNueva York B-LOC\ny O\n", 'line 1: "San Juan" may be one'),
        ("a.conll", "En O\nLima B-LOC\nQuito LOC\n", 'line 3: "LOC" is unlike the other tags'),
        ("a.tsv", "En Lima\tO B-LOC\nEn Quito hoy\tO B-LOC\n", "line 2: 3 tokens have 2 tags"),
        ("a.csv", "id,body\n1,Hola\n", "line 1: .* columns are: id, body. .* --text-column"),
        ("a.jsonl", jsonl({"body": "Hola"}), "line 1: .* columns are: body. .* --text-column"),
        ("a.csv", "id,text\n1,Hola, Ana\n", "line 2: the row has 3 cells and the header has 2"),
        ("a.csv", 'id,text\n1,Sí\n2,"Hola\n3,No\n', "line 3: the quotes of this row do not close"),
        ("a.xls", "id,text", "Save it as .xlsx or .csv"),
        ("a.xlsx", "id,text", "not a whole Excel file"),
        ("a.jsonl", jsonl({"tokens": ["a"], "ner_tags": [3]}), "line 1: the tag 3 is a number"),
        ("a.jsonl", jsonl({"tokens": ["a"], "tags": ["O", "O"]}), "1 tokens have 2 tags"),
        ("a.jsonl", jsonl({"text": "a", "label": [[0, 2, "X"]]}), "outside the text"),
        ("a.jsonl", jsonl({"text": "", "label": [[0, 2, "X"]]}), "outside the text"),
        ("a.jsonl", jsonl({"text": "a b", "label": [[0, 3, "X"], [2, 3, "Y"]]}), "overlaps"),
        ("a.jsonl", jsonl({"text": "a", "spans": [{"start": 0}]}), "is not a span"),
        ("a.spacy", "not a DocBin", "not a whole spaCy DocBin"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(read, name, content, message):
    with pytest.raises(DenkdError, match=f"{name}.*{message}"):
        read(name, content)
