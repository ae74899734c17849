import csv
import io
import json
import random

import pytest
from helpers import ents

from spacy_denkd import DenkdError
from spacy_denkd.formats import read_docs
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
        "\n".join(row.format(w=w, t=t, i=i) for i, (w, t) in enumerate(sentence, 1))
        for sentence in SENTENCES
    )


def spreadsheet(**dialect):
    file = io.StringIO()
    rows = [("Word", "Label"), *SENTENCES[0], ("", ""), *SENTENCES[1]]
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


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
    "tokens.jsonl": jsonl(
        *({"tokens": [w for w, _ in s], "ner_tags": [t for _, t in s]} for s in SENTENCES)
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_docs(path, NLP, **options))

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_docs(read, name):
    docs = read(name, FORMS[name])
    assert [[token.text for token in doc] for doc in docs] == WORDS
    assert [ents(doc) for doc in docs] == EXPECTED


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES", "BILOU"])
def test_random_entities_come_back_from_every_scheme(read, scheme):
    rng, lines, expected, before = random.Random(0), [], [], None
    single, last = {"BIOES": "SE", "BILOU": "UL"}.get(scheme, "BI")
    for _ in range(300):
        label, size = rng.choice(["A", "B-2", None]), rng.randint(1, 4)
        prefixes = [single] if size == 1 else ["B", *"I" * (size - 2), last]
        if scheme == "IOB1" and label != before:
            prefixes[0] = "I"
        if label:
            expected.append((len(lines), len(lines) + size, label))
        lines += [f"w {prefix}-{label}" if label else "w O" for prefix in prefixes]
        before = label
    [doc] = read("a.conll", "\n".join(lines))
    assert [(entity.start, entity.end, entity.label_) for entity in doc.ents] == expected


def test_the_text_comment_gives_the_spaces(read):
    [doc] = read("a.iob2", "# text = En Lima, hoy\n1\tEn\tO\n2\tLima\tB-LOC\n3\t,\tO\n4\thoy\tO\n")
    assert doc.text == "En Lima, hoy"


def test_spans_are_read_from_prodigy_and_doccano_and_rejected_rows_are_not(read):
    span = {"start": 3, "end": 7, "label": "LOC"}
    docs = read(
        "a.jsonl",
        jsonl(
            {"text": "En Lima.", "spans": [span], "answer": "accept"},
            {"text": "En Lima.", "spans": [span], "answer": "reject"},
            {"text": "En Lima .", "label": [[2, 8, "LOC"]]},
            {"text": "Nada", "answer": "accept"},
        ),
    )
    assert [ents(doc) for doc in docs] == [[("Lima", "LOC")], [("Lima", "LOC")], []]
    assert docs[2][0].ent_iob_ == "O"


def test_a_span_inside_a_token_is_kept_and_reported(read, caplog):
    [doc] = read("a.jsonl", jsonl({"text": "Limas Hafen", "label": [[0, 4, "LOC"]]}))
    assert (doc.text, ents(doc)) == ("Limas Hafen", [("Lima", "LOC")])
    assert "1 span(s) begin or end inside a token, the first on line 1" in caplog.text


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
        ("a.tsv", "Lima\tB_LOC\nhoy\tO\n", 'line 1: "B_LOC" is not a tag'),
        ("a.tsv", "En\tO\n\tB-LOC\n", "line 2: .* has no token"),
        ("a.conll", "En O\nla O\nNew York B-LOC\n", "line 3: the row has 3 columns"),
        ("a.tsv", "Lima\tB-ORG\tB-LOC\n", "line 1: it is not clear which column"),
        ("a.conll", "Just some prose.\n", "line 1: no line here has a token and then a tag"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: this is not JSON"),
        ("a.jsonl", '{"text": "\\ud83d"}', "line 1: this is not JSON"),
        ("a.json", '[{"text": "a"}]', "line 1: this is not a JSON object"),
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
