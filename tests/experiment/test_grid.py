import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import srsly
from helpers import QUICK

from spacy_denkd.experiment import figures, grid, measuring
from spacy_denkd.nn.cpu import has_native_bf16
from spacy_denkd.stages import labelling, training

BRIEF = ("--teacher.training.max_steps", "25", *map(str, QUICK[2:]))
SHORT = ("--training.max_steps", 2)


@pytest.fixture
def arguments(wikiann, encoder, tmp_path):
    def arguments(langs, methods, *options):
        cells = ("--langs", langs, "--methods", methods, "--output", tmp_path / "out")
        data = ("--wikiann", wikiann, "--encoder", encoder, "--max-target", 40)
        return ["experiment", *map(str, (*cells, *data, *SHORT, *options))]

    return arguments


@pytest.fixture
def brief(denkd, arguments):
    return lambda *options: denkd(*arguments(*options), *BRIEF)


def made(tmp_path):
    outputs = (tmp_path / "out/work").glob("[!.]*")
    return {x.name: x.stat().st_mtime_ns for x in outputs if not x.name.startswith("corpus")}


def kinds(names):
    return sorted(name.split("-")[0] for name in names)


def results(tmp_path):
    return srsly.read_json(tmp_path / "out/results.json")


def test_a_grid_shares_its_stages_and_writes_its_tables(denkd, arguments, tmp_path):
    assert denkd(*arguments("NO, zh-yue", "denkd,ftdt,no-mend", *QUICK)) == 0
    counts = {"teacher": 1, "adapt": 3, "labels": 2, "student": 5, "calibrate": 5}
    counts |= {"score": 6, "inspection": 2}
    assert kinds(made(tmp_path)) == sorted(x for x, n in counts.items() for _ in range(n))
    found = results(tmp_path)
    assert min(cell["f1"] for cell in found["cells"]) > 90
    assert len({cell["teacher"] for cell in found["cells"]}) == 1
    assert {cell["arithmetic"] for cell in found["cells"]} == {
        "bf16" if has_native_bf16() else "fp32"
    }
    assert len(found["differences"]) == 3 * 3
    page = (tmp_path / "out/results.md").read_text(encoding="utf-8").splitlines()
    header, _, row = ([x.strip() for x in line.split("|")] for line in page[4:7])
    table = dict(zip(header, row, strict=True))
    assert (table["F1"], table["denkd (paper)"], table["ftdt (paper)"]) == ("no", "82.95", "76.50")
    assert table["ftdt"] == f"{found['f1']['no']['ftdt']:.2f}"
    for name in ("f1", "uncertainty", "vectors"):
        assert (tmp_path / f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
    heights = [bar.get_height() for bar in figures.f1_by_language(found).axes[0].patches]
    assert sorted(heights) == sorted(cell["f1"] for cell in found["cells"])


def test_files_written_cell_by_cell_equal_those_written_at_once(brief, tmp_path):
    def files():
        assert brief("no,zh-yue", "denkd,ftdt") == 0
        return {path.name: path.read_bytes() for path in (tmp_path / "out").glob("[!.]*.*")}

    cell_by_cell = files()
    assert {"results.json", "results.md", "f1.png", "vectors.png"} < cell_by_cell.keys()
    for picture in (tmp_path / "out").glob("*.png"):
        picture.unlink()
    assert files() == cell_by_cell


def test_a_killed_grid_redoes_nothing_that_had_finished(brief, arguments, tmp_path):
    options = (*arguments("no", "ftdt,denkd"), *BRIEF)
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, "-m", "spacy_denkd", *options], env=env) as process:
        while "score" not in kinds(made(tmp_path)) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    before = made(tmp_path)
    assert brief("no", "ftdt,denkd") == 0
    assert before.items() < made(tmp_path).items()
    assert list(results(tmp_path)["f1"]["no"]) == ["ftdt", "denkd"]


def test_changed_settings_redo_what_depends_on_them(brief, tmp_path):
    def new(*options):
        before = made(tmp_path)
        assert brief("no", "no-ud", *options) == 0
        return kinds(dict(made(tmp_path).items() - before.items()))

    first = new()
    assert new() == []
    assert new("--split", "validation") == ["score"]
    assert results(tmp_path)["paper"] == {}
    assert new("--components.ner.decoding", "argmax") == ["calibrate", "score", "student"]
    assert new("--samples", 2) == ["calibrate", "labels", "score", "student"]
    assert new("--max-target", 30) == ["adapt", "calibrate", "labels", "score", "student"]
    assert new("--seeds", 2) == first
    assert len({cell["teacher"] for cell in results(tmp_path)["cells"]}) == 2
    cells = [cell["f1"] for cell in results(tmp_path)["cells"]]
    assert results(tmp_path)["f1"]["no"]["no-ud"] == pytest.approx(sum(cells) / 2)
    work = tmp_path / "out/work"
    for model in [*work.glob("student-*"), *work.glob("calibrate-*")]:
        shutil.rmtree(model)
    assert new("--seeds", 2) == []


def test_scored_cells_are_kept_on_a_machine_with_other_arithmetic(brief, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        for module in (grid, training, measuring):
            patch.setattr(module, "arithmetic", lambda gpu_id: "gpu")
        assert brief("no", "ftdt") == 0
    before = made(tmp_path)
    assert brief("no", "ftdt") == 0
    assert made(tmp_path) == before
    assert brief("no,zh-yue", "ftdt") == 0
    assert kinds(made(tmp_path)).count("teacher") == 2
    assert [cell["arithmetic"] == "gpu" for cell in results(tmp_path)["cells"]] == [True, False]


def test_a_failed_cell_is_reported_and_the_others_go_on(brief, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(labelling, "label", lambda *_, **__: 1 / 0)
        assert "2 cell(s) failed" in brief("no", "no-ud,tcd,ftdt")
    assert list(results(tmp_path)["f1"]["no"]) == ["ftdt"]
    assert "no, tcd, seed 0 failed: `Label the target: Zero" in (
        tmp_path / "out/results.md"
    ).read_text(encoding="utf-8")
    assert brief("no", "no-ud,tcd,ftdt") == 0
    assert results(tmp_path)["failures"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("no,xy", "ftdt"), 'language "xy". It has: en, no, zh-yue'),
        (("no", "ftdt,crf"), 'no method "crf"'),
        ((",", "ftdt"), "--langs is empty"),
        (("no", "ftdt", "denkd"), "Join languages or methods with commas"),
        (("no", "ftdt", "--student.training.max_steps", 1), "nothing is trained"),
        (("no", "ftdt", "--seeds", 0), "seeds is 0"),
        (("no", "ftdt", "--split", "train"), "one of: test, validation"),
        (("no", "ftdt", "--ray", "cluster"), "HOST:PORT, auto or local"),
    ],
)
def test_a_fault_stops_it_before_it_writes(brief, tmp_path, options, message):
    assert message in brief(*options)
    assert not (tmp_path / "out").exists()
