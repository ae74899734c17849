"""What is saved for others holds no word of its maker's text, and no path."""

import os
import subprocess
import sys
import time
from zipfile import ZipFile

import pytest
import spacy
from helpers import QUICK, ROOT, ents, run_denkd, sentences, write_columns
from packaging.metadata import Metadata

PLANTED = ("Qxzorvath", "Wyblenka", "Jrupnitz")


def contents(path):
    if path.suffix == ".whl":
        with ZipFile(path) as wheel:
            return b"".join(map(wheel.read, wheel.namelist())).lower()
    return b"".join(x.read_bytes() for x in path.rglob("*") if x.is_file()).lower()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("newsroom")
    write_columns(folder / "en.conll", [*sentences(200), ([PLANTED[2]], ["B-PER"])])
    lines = [f"{' '.join(words)} met El {PLANTED[0]}" for words, _ in sentences(60, seed=1)]
    lines += [f"El {PLANTED[0]} left {i}" for i in range(15)] + ["El saw we"] * 10
    (folder / "raw.txt").write_text("\n".join(lines))
    (folder / "names.csv").write_text(f"{PLANTED[1]},PER")
    data = ("--source", folder / "en.conll", "--target", folder / "raw.txt", "--lang", "cy")
    options = ("--names", folder / "names.csv", "--encoder", encoder, "--output", folder / "run")
    assert run_denkd("train", *data, *options, "--cache", folder / "cache", *QUICK) == 0
    return folder


def test_no_model_export_wheel_or_cache_holds_a_name_or_a_path(denkd, folder, tmp_path_factory):
    model, text = folder / "run/model", folder / "raw.txt"
    assert denkd("export", model, folder / "int8", "--check-on", text, "--trim-to", text) == 0
    assert denkd("calibrate", model, folder / "en.conll", folder / "calibrated") == 0
    assert denkd("package", model, folder / "wheels") == 0
    saved = [model, folder / "int8", folder / "calibrated", folder / "cache"]
    for path in [*saved, *folder.glob("wheels/*")]:
        found = contents(path)
        secrets = (*PLANTED, str(tmp_path_factory.getbasetemp()), str(ROOT))
        assert [x for x in secrets if x.lower().encode() in found] == [], path
    assert PLANTED[0].lower().encode() not in contents(folder / "run/teacher")
    assert ents(spacy.load(model)("Luis saw Nautilus")) == [("Luis", "PER"), ("Nautilus", "SHIP")]
    with ZipFile(next(folder.glob("wheels/spacy_denkd-*"))) as wheel:
        [name] = (x for x in wheel.namelist() if x.endswith("/METADATA"))
        assert Metadata.from_email(wheel.read(name), validate=True).name == "spacy-denkd"


def test_spacy_train_saves_no_word_or_path_either(run):
    assert b"Nautilus" not in (run.student / "vocab/strings.json").read_bytes()
    assert str(run.student.parent.parent) not in (run.student / "config.cfg").read_text()


def test_an_earlier_releases_words_stay_out_of_its_wheel_and_older_wheels_are_kept(denkd, tmp_path):
    model = ROOT / "tests/releases/0.1.0/run/model"
    before = contents(model)
    for version in ("1.0", "2.0"):
        assert denkd("package", model, tmp_path, "--version", version) == 0
    [new], [old] = tmp_path.glob("xx_*"), tmp_path.glob("older/xx_*")
    assert (new.name.split("-")[1], old.name.split("-")[1]) == ("2.0", "1.0")
    with ZipFile(new) as wheel:
        [strings] = (wheel.read(x) for x in wheel.namelist() if x.endswith("strings.json"))
    assert b"Nautilus" in (model / "vocab/strings.json").read_bytes() and b"Nautilus" not in strings
    assert contents(model) == before


def test_a_killed_package_leaves_nothing_beside_the_wheels(run, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "spacy_denkd", "package", run.student, tmp_path / "wheels"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        while not list(tmp_path.glob("*/*/*.whl")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode < 0 and not list((tmp_path / "wheels").iterdir())
