"""Ray gives what a local run gives. It only ever starts in a namespace without a network."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pytest
import srsly
from helpers import QUICK, ROOT, sentences
from ray_scenario import HEAD

ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def shards(path):
    with ZipFile(path) as archive:
        return [(x, archive.read(x)) for x in archive.namelist() if x.endswith(".safetensors")]


def test_a_cluster_that_loses_workers_matches_a_local_run(
    run, denkd, wikiann, encoder, tmp_path, monkeypatch
):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("Ray must not reach the network, and `unshare` cannot make a namespace here")
    monkeypatch.chdir(tmp_path)
    rows = [{"id": i, "text": " ".join(words)} for i, (words, _) in enumerate(sentences(3000))]
    srsly.write_jsonl("raw.jsonl", rows)
    grid = ["--langs", "no", "--methods", "ftdt,no-ud", "--training.max_steps", 3, *QUICK]
    grid += ["--wikiann", wikiann, "--encoder", encoder, "--max-target", 40]

    def commands(place):
        return [
            ["label", run.adapted, "raw.jsonl", f"{place}.zip", "--samples", 20],
            ["annotate", run.student, "raw.jsonl", "--output", f"{place}.jsonl"],
            ["experiment", *grid, "--output", place],
        ]

    assert [denkd(*command) for command in commands("local")] == [0, 0, 0]
    label, annotate, experiment = ([*map(str, x), "--ray", HEAD] for x in commands("ray"))
    scenario = [
        {"arguments": label, "kill": "ray::MapWorker", "once": ".ray.zip-shards/[!.]*"},
        {"arguments": annotate, "always_kill": "ray::MapWorker(MapBatches(_Worker)).submit"},
        {"arguments": annotate},
        {"arguments": experiment, "kill": "raylet/raylet", "once": "ray/work/adapt-*"},
    ]
    with TemporaryDirectory() as short:  # Ray's sockets need a short path
        env = {**os.environ, "OMP_NUM_THREADS": "1", "RAY_TMPDIR": short, "HF_HUB_OFFLINE": "1"}
        env["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        env["RAY_worker_niceness"] = "0"  # Ray's default starves workers on a busy machine
        env.update(RAY_health_check_period_ms="500", RAY_health_check_initial_delay_ms="500")
        command = [*ISOLATED, sys.executable, ROOT / "tests/ray_scenario.py", json.dumps(scenario)]
        subprocess.run(command, env=env, check=True, timeout=300)

    assert shards("ray.zip") == shards("local.zip")
    assert len(shards("ray.zip")) > 4
    assert list(srsly.read_jsonl("ray.jsonl")) == list(srsly.read_jsonl("local.jsonl"))
    assert srsly.read_json("ray/results.json") == srsly.read_json("local/results.json")
