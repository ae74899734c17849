import errno
import os
import signal

import safetensors.torch
from helpers import python

from spacy_denkd.support.files import replacing, write_text


def mode(path):
    return path.stat().st_mode & 0o777


def test_what_was_closed_to_others_stays_closed(tmp_path):
    (folder := tmp_path / "folder").mkdir(mode=0o700)
    (file := folder / "a.txt").touch(mode=0o600)
    write_text(file, "new")
    assert (mode(file), file.read_text()) == (0o600, "new\n")
    with replacing(folder) as temporary:
        write_text(temporary / "a.txt", "newer")
    assert (mode(folder), mode(file), file.read_text()) == (0o700, 0o600, "newer\n")


def test_the_next_write_clears_what_a_killed_one_left_and_nothing_else(tmp_path):
    code = """
import os, pathlib
from spacy_denkd.support.files import replacing
with replacing(pathlib.Path("out")) as temporary:
    temporary.mkdir()
    os.kill(os.getpid(), 9)
"""
    assert python("-c", code, cwd=tmp_path, check=False).returncode == -signal.SIGKILL
    (tmp_path / ".out.backup").mkdir()
    write_text(tmp_path / "out", "done")
    assert sorted(os.listdir(tmp_path)) == [".out.backup", "out"]


def test_two_writers_of_one_file_leave_each_other_alone(tmp_path):
    with replacing(tmp_path / "out") as temporary:
        temporary.write_text("last")
        write_text(tmp_path / "out", "first")
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("out", "last")]


def test_a_full_disk_gets_one_line(denkd, run, corpus, tmp_path, monkeypatch):
    def save_file(weights, path):
        cause = f"I/O error: {os.strerror(errno.ENOSPC)} (os error {errno.ENOSPC})"
        raise safetensors.SafetensorError(f"Error while serializing: {cause}")

    monkeypatch.setattr(safetensors.torch, "save_file", save_file)
    said = denkd("calibrate", run.student, corpus / "dev.spacy", tmp_path / "out")
    assert said.startswith(f"Error: {tmp_path / 'out'}: No space left on device. Make room")
    assert not os.listdir(tmp_path)
