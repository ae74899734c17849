"""Inputs that are not one plain file."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import textwrap
from itertools import islice
from zipfile import ZipFile

import pytest
import smart_open
from helpers import ents

from spacy_denkd import DenkdError
from spacy_denkd.formats import read_docs, read_gold, read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.skimming import Limit
from spacy_denkd.formats.wikiann import load_wikiann
from spacy_denkd.pipeline.tokenizer import blank_pipeline

NLP = blank_pipeline()
SPLITS = {"train": "Lima", "dev": "Quito", "test": "Oslo"}


def texts(name, **options):
    return [doc.text for doc in read_docs(name, NLP, **options)]


def wikiann_lines(place):
    return f"es:En\tO\nes:{place}\tB-LOC\n\n".encode()


@pytest.fixture(params=["es.tar.gz", "es.ZIP", "es"])
def splits(request, tmp_path):
    path = tmp_path / request.param
    files = {name: wikiann_lines(place) for name, place in SPLITS.items()}
    files.update({"README.md": b"About this.", "._train": b"\0\5"})
    if request.param == "es":
        path.mkdir()
        for name, data in files.items():
            (path / name).write_bytes(data)
    elif request.param == "es.ZIP":
        with ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(f"es/{name}", data)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for name, data in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return path


def test_only_one_split_is_read(splits):
    assert [ents(doc) for doc in read_docs(splits, NLP)] == [[("Lima", "LOC")]]
    assert [doc.text for doc in read_gold(splits, NLP)] == ["En Oslo"]
    assert texts(f"{splits}:validation") == texts(f"{splits}:dev") == ["En Quito"]
    with pytest.raises(DenkdError, match=r'no split "extra"\. It has: dev, test, train'):
        texts(f"{splits}:extra")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_a_compressed_file_is_read_and_a_cut_one_is_refused(tmp_path, suffix, module):
    path = tmp_path / f"a.jsonl.{suffix}"
    path.write_bytes(module.compress(b'{"text": "Hola"}\n' * 50))
    assert texts(path) == ["Hola"] * 50
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(DenkdError, match="cut short"):
        texts(path)


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_damaged_archive_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not an archive")
    with pytest.raises(DenkdError, match="cannot be unpacked"):
        texts(tmp_path / name)


@pytest.mark.parametrize(
    "names",
    [
        "train.conll val.conll test.conll",
        "train_es.txt dev_es.txt test_es.txt",
        "esp.train esp.testa esp.testb",
        "train/a.conll valid/a.conll test/a.conll",
        "test/Training.tsv test/Devel.tsv test/Test2.tsv",
    ],
)
def test_splits_are_told_apart_however_they_are_named(tmp_path, names, capsys):
    for name, place in zip(names.split(), SPLITS.values(), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(wikiann_lines(place))
    if "/" not in names:
        (tmp_path / "labels.txt").write_text("O\nB-LOC\n")
    found = [texts(tmp_path, split=split) for split in ("train", "validation", "test")]
    assert found == [[f"En {place}"] for place in SPLITS.values()]
    assert ("name no split (labels.txt)" in capsys.readouterr().err) == ("/" not in names)


def test_training_on_a_test_split_is_said(tmp_path, capsys):
    for name in ("a.txt", "b.txt", "covid-test.txt"):
        (tmp_path / name).write_text(name)
    assert len(texts(tmp_path, to_train=True)) == 3
    assert "Training on 1 part(s) named like a TEST split" in capsys.readouterr().err
    texts(tmp_path / "a.txt", to_train=True)
    assert "TEST" not in capsys.readouterr().err
    texts(tmp_path / "covid-test.txt", to_train=True)
    assert "TEST" in capsys.readouterr().err


def test_each_input_has_its_own_encoding(tmp_path):
    files = {tmp_path / name: name for name in ("utf-8", "latin-1", "utf-16")}
    for path, encoding in files.items():
        path.write_text("Bogotá", encoding=encoding)
    reading = Reading.of(files, [f"{path}={x}" for path, x in files.items() if x != "utf-8"])
    assert [texts(path, reading=reading) for path in files] == [["Bogotá"]] * 3
    with pytest.raises(DenkdError, match=r"--encoding names b\.txt, and the inputs are: a\.txt"):
        Reading.of(["a.txt"], "b.txt=latin-1")


def test_a_cached_data_set_is_read_without_the_hub(wikiann, tmp_path, monkeypatch):
    import datasets
    import huggingface_hub

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    local = shutil.copytree(wikiann, tmp_path / "local/names")
    expected = texts(f"{local}:no")
    (tmp_path / "names").rename(tmp_path / "owner___names")
    assert texts("owner/names:no") == expected
    with pytest.raises(DenkdError, match=r"config 'en'.* cache: \['no'\].*--vars.wikiann"):
        load_wikiann("owner/names", "en")


def test_a_folder_is_read_in_order_and_what_it_leaves_out_is_named(tmp_path, capsys):
    (tmp_path / "b").mkdir()
    (tmp_path / "b/c.txt.gz").write_bytes(gzip.compress(b"Dos."))
    (tmp_path / "a.TXT").write_text("Uno.")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "scan.pdf").write_bytes(b"%PDF\0")
    assert texts(tmp_path, tags=False) == ["Uno.", "Dos."]
    assert "Left out 1 file(s) of no known format (scan.pdf)" in capsys.readouterr().err
    assert [x.fields["file"] for x in read_records(tmp_path, NLP)] == ["a.TXT", "b/c.txt.gz"]


def test_wrapped_paragraphs_give_the_same_sentences_as_whole_ones(tmp_path):
    sentences = [f"El día {i} llegó a la ciudad un tren con {i * 7} viajeros." for i in range(24)]
    paragraphs = [" ".join(sentences[:12]), " ".join(sentences[12:])]
    (tmp_path / "whole.txt").write_text("\n".join(paragraphs), encoding="utf-8")
    wrapped = "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in paragraphs)
    (tmp_path / "wrapped.txt").write_text(wrapped, encoding="utf-8")
    joined = texts(tmp_path / "wrapped.txt", reading=Reading(join_lines=True))
    assert texts(tmp_path / "whole.txt") == joined == sentences


def test_a_column_of_sentence_numbers_parts_the_sentences(tmp_path):
    rows = ["Sentence #,Word,POS,Tag", "Sentence: 1,En,IN,O", ",Lima,NNP,B-geo"]
    (tmp_path / "a.csv").write_text("\n".join([*rows, "Sentence: 2,Quito,NNP,B-geo"]))
    assert texts(tmp_path / "a.csv") == ["En Lima", "Quito"]


@pytest.mark.parametrize(
    ("name", "unit"),
    [("a.txt", b"Hola.\n"), ("a.conll", b"Lima B-LOC\n\n"), ("a.jsonl", b'{"text": "Hola"}\n')],
)
def test_the_first_docs_come_before_the_end_is_read(tmp_path, name, unit):
    (tmp_path / name).write_bytes(unit * 3000 + b"\xff")
    docs = read_docs(tmp_path / name, NLP)
    assert len(list(islice(docs, 1000))) == 1000
    with pytest.raises(DenkdError, match="not utf-8"):
        list(docs)


@pytest.mark.parametrize("form", ["saved", "parquet", "file"])
def test_a_data_sets_tags_take_their_names_from_its_features(tmp_path, monkeypatch, form):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    features = datasets.Features(
        tokens=datasets.List(datasets.Value("string")),
        ner_tags=datasets.List(datasets.ClassLabel(names=["B-LOC", "O"])),
    )
    parts = datasets.DatasetDict(
        (split, datasets.Dataset.from_list([{"tokens": ["En", x], "ner_tags": [1, 0]}], features))
        for split, x in SPLITS.items()
    )
    folder = tmp_path / "data"
    if form == "saved":
        parts.save_to_disk(folder)
    else:
        for split, part in parts.items():
            part.to_parquet(folder / f"{split}.parquet")
    train = folder / "train.parquet" if form == "file" else folder
    assert [ents(doc) for doc in read_docs(train, NLP)] == [[("Lima", "LOC")]]
    test = folder / "test.parquet" if form == "file" else f"{folder}:test"
    assert texts(test) == ["En Oslo"]


@pytest.mark.parametrize(
    ("name", "text", "unit", "each"),
    [
        ("a.txt", "En Lima hoy\n", "tokens", 3),
        ("a.conll", "# text = En Lima\nEn O\nLima B-LOC\n\n", "tokens", 2),
        ("a.conll", "-DOCSTART- O\r\n\r\nEn O\r\nLima B-LOC\r\n\r\n", "sentences", 1),
        ("a.jsonl", '{"text": "En Lima", "spans": []}\n', "sentences", 1),
        ("a.conll.gz", "En O\nLima B-LOC\n\n", "sentences", 1),
        ("a.conll.zst", "En O\nLima B-LOC\n\n", "sentences", 1),
    ],
)
def test_a_file_past_a_limit_is_refused_at_its_first_record(tmp_path, name, text, unit, each):
    with smart_open.open(tmp_path / name, "wb") as file:
        file.write(text.encode() * 100)
    assert len(texts(tmp_path / name, limit=Limit(100 * each, unit, ""))) == 100
    with pytest.raises(DenkdError, match=f"over {98 * each} {unit}"):
        next(read_docs(tmp_path / name, NLP, limit=Limit(98 * each, unit, "")))


@pytest.mark.parametrize("others", [[], ["floods.txt"]])
def test_articles_about_trains_and_tests_are_no_splits(tmp_path, others):
    names = sorted(["train-strike.txt", "covid-test.txt", "dev_day_2.txt", *others])
    for name in names:
        (tmp_path / name).write_text(name)
    assert texts(tmp_path) == texts(tmp_path, split="test") == names


def test_labelled_splits_need_not_be_named_alike(tmp_path):
    for name, place in {"train_big.conll": "Lima", "gold_test.conll": "Oslo"}.items():
        (tmp_path / name).write_bytes(wikiann_lines(place))
    assert texts(tmp_path) == ["En Lima"]


@pytest.mark.parametrize("name", ["a.txt.zst", "a.spacy.zst", "a.txt.lz4"])
def test_what_cannot_be_decompressed_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff not compressed")
    with pytest.raises(DenkdError, match=r"damaged|not a whole|Unpack it|not utf-8"):
        texts(tmp_path / name)
