"""The workflows, run as a user runs them, in a copy of the checkout."""

import os
import re
import runpy
import shlex
import shutil
import socket
import sys
import sysconfig
import venv
import zipfile
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO

import pytest
import spacy
import srsly
from helpers import ROOT, flags, python, weights
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import resolve_dot_names
from spacy.vocab import Vocab
from weasel.cli.run import project_run
from weasel.util import load_project_config

from spacy_denkd import DenkdError
from spacy_denkd.cli.common import run
from spacy_denkd.corpora import sources
from spacy_denkd.formats.wikiann import load_wikiann


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("src", "configs", "scripts", "benchmarks", "assets"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("project.yml", "pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "my text.txt").write_text("we met Omar today.\nLuis left Quito.\n")
    for name, steps in {"teacher": 100, "adapt": 3, "student": 3, "student-mixed": 6}.items():
        text = f'[overlay]\non = "{name}.cfg"\n[training]\nmax_steps = {steps}\n'
        if name == "teacher":
            text += 'optimizer = {"head_learn_rate": {"rate": 0.01}}\n'
        (folder / f"{name}.cfg").write_text(text)
    return folder


@pytest.fixture(scope="module")
def installed(project, tmp_path_factory):
    """The Python of a regular install. It borrows our libraries, but not our editable install."""
    venv.create(folder := tmp_path_factory.mktemp("environment"), symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    program = folder / "bin/python"
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    python("-m", "pip", "install", *options, project, program=program)
    found = python("-c", "import spacy_denkd as x; print(x)", cwd=project, program=program)
    assert str(packages) in found.stdout
    return program


@pytest.fixture(scope="module")
def workflow(project, installed, wikiann, uner, encoder):
    def variables(lang):
        values = {"wikiann": wikiann, "encoder": encoder, "lang": lang, "configs": "."}
        values.update(max_target=60, report_without="Oslo", target_text="my text.txt", uner=uner)
        return {f"vars.{key}": x if key == "max_target" else str(x) for key, x in values.items()}

    env = {**os.environ, "OMP_NUM_THREADS": "1", "HF_DATASETS_CACHE": str(project / "cache")}
    started = {"scripts/check.py"}

    def first_in_a_new_process(patch, command, **_):
        name = command[3] if command[1] == "-m" else command[1]
        if name in started and ("--until" in command or name != "train"):
            run_here(patch, command)
        else:
            started.add(name)
            python(*command[1:], cwd=project, env=env, program=installed)

    def workflow(name, lang, runner=run_here, **more):
        """Most commands stay in this process, which spares each of them its imports."""
        overrides = variables(lang) | {f"vars.{key}": x for key, x in more.items()}
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as output:
            patch.setattr("weasel.cli.run.run_command", partial(runner, patch))
            project_run(project, name, overrides=overrides)
        return output.getvalue()

    command = ("-m", "spacy", "project", "run", "check", ".", *flags(variables("zh-yue")))
    python(*command, cwd=project, env=env, program=installed)
    workflow("all", "zh-yue", first_in_a_new_process)
    return workflow


def run_here(patch, command, **_):
    is_module = command[1] == "-m"
    patch.setattr(sys, "argv", command[1 + is_module :])
    with pytest.raises(SystemExit) as stop:
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    assert stop.value.code == 0


def skipped(output):
    return re.findall(r"Skipping '([\w-]+)'", output)


def test_all_scores_every_model_and_never_stores_the_targets_training_tags(workflow, project):
    raw = list(DocBin().from_disk(project / "corpus/zh-yue/raw.spacy").get_docs(Vocab()))
    assert len(raw) == 60
    assert not any(doc.has_annotation("ENT_IOB") for doc in raw)
    assert not (project / "corpus/zh-yue/train.spacy").exists()
    metrics = srsly.read_json(project / "metrics/zh-yue.json")
    assert list(metrics["models"]) == ["source teacher", "teacher", "model"]
    for scores in metrics["models"].values():
        assert scores["without Oslo"]["texts"] < scores["all"]["texts"] == 40
        assert scores["all"]["ents_f"] > 0.9
    assert len(metrics["run"]["seconds"]) == 9


def test_the_student_learns_from_both_teachers_and_from_the_users_text(workflow, project):
    config = spacy.util.load_config(project / "training/zh-yue/work/student.cfg")
    with chdir(project):
        [corpus] = resolve_dot_names(config.interpolate(), ["corpora.train"])
        taught = {example.text.strip().lower() for example in corpus(spacy.blank("xx"))}
    raw = DocBin().from_disk(project / "corpus/zh-yue/raw.spacy").get_docs(Vocab())
    assert {"we met omar today.", *(doc.text.strip().lower() for doc in raw)} < taught


def test_a_second_run_skips_all_and_a_second_language_reuses_the_teacher(workflow, project):
    commands = srsly.read_yaml(project / "project.yml")["workflows"]["all"]
    assert len(skipped(workflow("all", "zh-yue"))) == len(commands)
    assert skipped(workflow("train-teacher", "no")) == ["wikiann_teacher"]
    workflow("validate", "zh-yue")
    scores = srsly.read_json(project / "metrics/zh-yue-validation-seed0.json")["models"]
    assert [model["all"]["texts"] for model in scores.values()] == [100, 100, 100]


def test_uncertainty_is_scored_beside_the_plain_softmax(workflow, project):
    workflow("uncertainty", "zh-yue")
    scores = srsly.read_json(project / "metrics/zh-yue-uncertainty.json")["uncertainty"]
    assert list(scores) == ["plain softmax", "as packaged", "recalibrated"]
    assert scores["as packaged"]["ece"] < 0.1


def test_the_wheels_work_outside_the_checkout_without_a_download(workflow, project, tmp_path):
    wheels = sorted((project / "packages").iterdir())
    assert [wheel.name.split("-")[0] for wheel in wheels] == ["spacy_denkd", "xx_denkd_zh_yue"]
    assert "spacy_denkd/configs/paper/adapt.cfg" in zipfile.ZipFile(wheels[0]).namelist()
    metadata = zipfile.ZipFile(wheels[1]).read("xx_denkd_zh_yue-0.1.0.dist-info/METADATA")
    assert b"The accuracy is on test sentences in the target language" in metadata
    assert b"CC BY-SA 4.0" in metadata and b"WikiANN" in metadata
    with zipfile.ZipFile(wheels[1]) as wheel:
        assert str(project.parent).encode() not in b"".join(map(wheel.read, wheel.namelist()))
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "lib", *wheels)
    code = """
import spacy, spacy_denkd
from importlib.metadata import requires
nlp = spacy.load("xx_denkd_zh_yue")
print(spacy_denkd.__file__, requires("xx_denkd_zh_yue"))
print(nlp.lang, nlp.pipe_names, nlp("Luis left Oslo.").ents)
config = spacy.blank("es").config
config["nlp"]["pipeline"], config["components"] = ["ner"], {"ner": {"source": "xx_denkd_zh_yue"}}
nlp = spacy.util.load_model_from_config(config)
print(nlp.lang, nlp.pipe_names, nlp("Luis left Oslo.").ents)
"""
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "lib"), "HF_HUB_OFFLINE": "1"}
    output = python("-c", code, cwd=tmp_path, env=env).stdout
    assert output.startswith(str(tmp_path / "lib"))
    assert "spacy-denkd>=" in output
    assert output.endswith("xx ['ner', 'sentences'] (Luis, Oslo)\nes ['ner'] (Luis, Oslo)\n")


def test_every_entry_point_trains_the_same_model(
    workflow, project, denkd, wikiann, encoder, tmp_path, monkeypatch
):
    monkeypatch.chdir(project)
    shared = skipped(workflow("paper", "zh-yue", uner=""))
    assert {"wikiann_teacher", "wikiann_adapt", "wikiann_labels"} < set(shared)
    common = ("--encoder", encoder, "--configs", project, "--max-target", 60)
    data = ("--source", f"{wikiann}:en", "--dev", f"{wikiann}:en", "--target", wikiann)
    options = ("--lang", "zh-yue", "--as-given", "--output", tmp_path / "run")
    assert denkd("train", *data, *options, *common) == 0
    grid = ("--langs", "zh-yue", "--methods", "denkd", "--wikiann", wikiann)
    assert denkd("experiment", *grid, "--output", tmp_path / "grid", *common) == 0
    train("training/zh-yue/work/student.cfg", tmp_path / "spacy")

    models = [project / "training/zh-yue/model", tmp_path / "run/model"]
    models += (tmp_path / "grid/work").glob("calibrate-*")
    [student] = project.glob("training/zh-yue/work/student-*")
    assert weights(student) == weights(tmp_path / "spacy/model-last")
    assert [weights(model) for model in models] == 3 * [weights(models[0])]
    assert len({(model / "ner/cfg").read_text() for model in models}) == 1


def test_all_stops_without_its_prose_and_names_the_ways_round_it(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(sys, "argv", ["convert_prose.py", "wikiann", "es", str(tmp_path / "a")])
    with socket.socket() as closed, pytest.raises(SystemExit, match=r"--vars\.uner.*`paper`"):
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        runpy.run_path(ROOT / "scripts/convert_prose.py", run_name="__main__")
    steps = srsly.read_yaml(ROOT / "project.yml")["workflows"]["all"]
    assert steps.index("convert-prose") < steps.index("train-teacher")


def test_windows_gives_every_command_the_same_arguments(monkeypatch):
    """There, spaCy splits a command with `posix=False`, which keeps the quotes."""
    paths = {
        "vars.wikiann": "C:/My Data/wikiann",
        "vars.configs": "my configs",
        "vars.uner": "a b",
    }
    for command in load_project_config(ROOT, overrides=paths)["commands"]:
        for line in command["script"]:
            assert re.match(r"python (-m spacy_denkd|scripts/|benchmarks/)", line)
            monkeypatch.setattr(sys, "argv", shlex.split(line, posix=False))
            run(lambda: None)
            assert sys.argv == shlex.split(line)
            assert not {"my", "Data", "b"} & {x.split("/")[0] for x in sys.argv}


def test_the_demo_is_wired_up_and_writes_only_to_its_own_folder():
    project = srsly.read_yaml(ROOT / "project.yml")
    commands = {command["name"]: command for command in project["commands"]}
    made = set()
    for command in map(commands.get, project["workflows"]["demo"]):
        assert all(dep in made or (ROOT / dep).exists() for dep in command["deps"])
        assert all(output.startswith("demo/") for output in command["outputs"])
        made.update(command["outputs"])
    assert all(command["deps"] and command["outputs"] for command in commands.values())


def test_an_unknown_language_lists_the_known_ones(wikiann):
    with pytest.raises(DenkdError, match=r'language "xy". It has: en, no, zh-yue'):
        load_wikiann(str(wikiann), "xy")


def test_a_hub_out_of_reach_gets_the_ways_round_it(tmp_path):
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    arguments = (ROOT / "scripts/convert_wikiann.py", "unimelb-nlp/wikiann", "es", tmp_path)
    result = python(*arguments, env=env, check=False)
    assert result.returncode == 1
    [message] = result.stderr.splitlines()
    assert "--vars.wikiann" in message
    assert "run demo" in message


def test_a_list_of_languages_makes_one_package(workflow, project):
    workflow("all", "no,zh-yue", target_text="")
    nlp = spacy.load(project / "training/no,zh-yue/model")
    assert nlp.meta["languages"] == ["no", "zh-yue"]
    assert list(project.glob("packages/xx_denkd_multi-*.whl"))
    labels = sorted(x.name.rpartition("-")[0] for x in nlp.path.parent.glob("work/*.zip"))
    assert labels == [f"{x}_{y}" for x in ("labels", "wikiann_labels") for y in ("no", "zh-yue")]
    assert srsly.read_json(project / "metrics/no,zh-yue.json")["ents_f"] > 0.9
