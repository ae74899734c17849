"""A run with no --source: the download, the user's cache, and what the command says."""

import hashlib
import os
import shlex
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import spacy
from helpers import QUICK, ents, sentences, weights

from spacy_denkd.corpora import sources


@pytest.fixture
def command(tmp_path, encoder, cache, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f'{i},"{" ".join(words)}"' for i, (words, _) in enumerate(sentences(60, seed=2))]
    (tmp_path / "my articles.csv").write_text("\n".join(["id,body", *rows]))

    def command(lang, *options):
        data = ("--target", "my articles.csv", "--text-column", "body", "--encoder", encoder)
        return ["train", *map(str, (*data, "--lang", lang, "--output", lang, *QUICK, *options))]

    return command


@pytest.fixture
def server(uner, tmp_path, monkeypatch):
    """It has our small corpus where GitHub has the real one. Gives the folder and the requests."""
    asked = []
    for path in uner.glob("*/*.iob2"):
        entry, data = sources.CATALOGUE[path.parent.name], path.read_bytes()
        folder = tmp_path / "served" / entry["repository"] / entry["commit"]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{path.parent.name}-ud-{path.name}").write_bytes(data)
        monkeypatch.setitem(entry["sha256"], path.stem, hashlib.sha256(data).hexdigest())

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = partial(Handler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield tmp_path / "served", asked
        http.shutdown()


def test_the_source_is_fetched_once_and_a_second_language_starts_at_the_target(
    denkd, command, server, cache, capsys
):
    assert denkd(*command("sw", "--encoding", "latin-1")) == 0
    assert spacy.load("sw/model").get_pipe("ner").labels == ("LOC", "PER", "SHIP")
    assert f"The cache in {cache} holds" in capsys.readouterr().out
    assert denkd(*command("ha")) == 0
    said = capsys.readouterr().out.splitlines()
    assert [x.split()[-1] for x in said if x.startswith("Train the teacher")] == ["finished"]
    assert len(server[1]) == 7 and len(list(cache.glob("teacher-*"))) == 1
    assert cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("fault", ["Cannot download", "wrong checksum"])
def test_a_failed_download_names_the_way_round_it(denkd, command, server, cache, fault):
    [path] = server[0].rglob("en_ewt-ud-train.iob2")
    path.unlink() if fault == "Cannot download" else path.write_text("Lima B-LOC")
    said = denkd(*command("sw"))
    assert fault in said and "Give --uner a folder" in said
    assert not [x for x in cache.rglob("*") if x.is_file()] and not os.path.exists("sw")


def test_a_source_in_the_targets_language_is_said_or_left_out(denkd, command, uner, capsys):
    assert denkd(*command("en-GB", "--uner", uner, "--until", "teacher")) == 0
    assert "not zero-shot: it reads en_ewt" in capsys.readouterr().out
    alone = ("--uner", uner, "--zero-shot", "--source", "en_ewt")
    assert "--zero-shot leaves nothing" in denkd(*command("en", *alone))
    assert "nowhere/en_ewt/train.iob2 is missing" in denkd(*command("sw", "--uner", "nowhere"))


@pytest.mark.parametrize(
    ("lang", "left_out"),
    {"por": ["pt_bosque"], "zh_Hant": ["zh_gsd"], "sr": ["hr_set", "sr_set"], "sw": []}.items(),
)
def test_zero_shot_leaves_out_a_language_under_any_code_and_its_translations(lang, left_out):
    assert [x for x in sources.CATALOGUE if not sources.may_teach(x, [lang], True)] == left_out


def test_a_source_that_is_named_twice_counts_twice(denkd, command, uner, capsys):
    twice = ("--source", "da_ddt") * 2
    assert denkd(*command("sw", "--uner", uner, *twice, "--dev", "en_ewt:dev")) == 0
    assert ["sentences", "20"] in [x.split()[:2] for x in capsys.readouterr().out.splitlines()]


def test_two_runs_at_once_train_one_teacher_and_write_calm_logs(denkd, command, uner, cache):
    def start(lang):
        arguments = [sys.executable, "-m", "spacy_denkd", *command(lang, "--uner", uner)]
        settings = {"stderr": subprocess.STDOUT, "env": {**os.environ, "OMP_NUM_THREADS": "1"}}
        return subprocess.Popen(
            [*arguments, "--method", "quick"], stdout=subprocess.PIPE, **settings
        )

    processes = [start(lang) for lang in ("sw", "ha")]
    logs = [process.communicate(timeout=200)[0].decode() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], logs
    assert sum(log.splitlines().count("Train the teacher") for log in logs) == 1
    assert weights("sw/model") == weights("ha/model")
    assert ents(spacy.load("sw/model")("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
    assert not [mark for mark in ("\x1b", "\r", "%|", " 0.0") if mark in logs[0]]
    ending = logs[0].partition("In your text")[2].splitlines()
    assert all(" PER]" in line or " LOC]" in line for line in ending[1:4])
    [following] = (shlex.split(line) for line in ending if line.startswith("  denkd"))
    assert denkd(*following[1:]) == 0 and os.path.exists("entities.csv")
