import inspect
import re
import shlex
import shutil
import tomllib
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import pytest
import spacy
import srsly
from helpers import QUICK, ROOT, ents, python, save_encoder, sentences, write_columns
from spacy.util import load_config_from_str, load_model_from_config

import spacy_denkd
from spacy_denkd.formats import read_docs

PAGES = [
    "README.md",
    "CHANGELOG.md",
    *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md"))),
]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language, model=""):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), flags=re.DOTALL)
    assert found
    return [block.replace("xx_denkd_es", str(model)) for block in found]


@pytest.mark.parametrize("name", ["README.md", "docs/usage.md", "docs/text.md"])
def test_the_python_examples_run(name, run, capsys):
    scope = {}
    for block in blocks(name, "python", run.student.as_posix()):
        exec(block, scope)
    assert capsys.readouterr().out


def test_the_config_examples_make_working_pipelines(run):
    for block in blocks("docs/usage.md", "ini", run.student.as_posix()):
        nlp = load_model_from_config(load_config_from_str(block), auto_fill=True)
        assert ents(nlp("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
        assert nlp.resume_training().learn_rate > 0


def run_commands(text, denkd, *training):
    for line in text.splitlines():
        match shlex.split(line):
            case ["denkd", "train", *options]:
                assert denkd("train", *options, *training) == 0
            case ["denkd", *arguments]:
                assert denkd(*arguments) == 0
            case ["pip", "install", wheels]:
                options = ("--no-deps", "--no-index", "--target", "lib")
                python("-m", "pip", "install", *Path().glob(wheels), *options)
            case arguments:
                python("-m", *arguments)


def test_the_calibration_and_fine_tuning_examples_run(run, denkd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("labelled.conll", "held-out.conll")):
        rows = [([*words, "today"], [*tags, "O"]) for words, tags in sentences(30, seed)]
        path = write_columns(tmp_path / name, rows)
        path.write_text(path.read_text().replace("today O", "today B-DATE"))
    run_commands("".join(blocks("docs/usage.md", "sh", run.student.as_posix())), denkd)
    assert spacy.load("calibrated").pipe_names == ["ner"]
    tuned = spacy.load("tuned/model-best")
    assert ents(tuned("Luis left today")) == [("Luis", "PER"), ("today", "DATE")]
    assert len(tuned("中国")) == 2  # as our tokenizer cuts it


def test_the_export_example_runs(run, denkd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spanish.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(30)))
    run_commands("".join(blocks("docs/deploy.md", "sh", run.student.as_posix())), denkd)
    assert list(tmp_path.glob("lib/spacy_denkd_runtime"))
    exec(blocks("docs/deploy.md", "python", "light")[0], scope := {})
    doc, names = spacy.load("light")("Luis vive en Lima."), scope["NAMES"]
    expected = {
        (names[x.label_], x.start_char, x._.confidence) for x in doc.ents if x.label_ in names
    }
    assert len(expected) > 1
    assert {(x.entity_type, x.start, x.score) for x in scope["results"]} == expected


def test_the_examples_of_new_labels_run(denkd, encoder, uner, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [f"{' '.join(x)} mwaka {1900 + i}" for i, (x, _) in enumerate(sentences(120, seed=2))]
    Path("articles.csv").write_text("\n".join(["id,body", *(f'1,"{x}"' for x in texts)]))
    Path("sample.txt").write_text("\n".join(texts))
    Path("names.csv").write_text("today,DATE")
    Path("patterns.jsonl").write_text(blocks("docs/labels.md", "json")[0])
    shutil.copytree(run.student, "large-tagger")
    english = spacy.blank("en")
    rules = [{"label": "DATE", "pattern": "today"}, {"label": "MONEY", "pattern": "near"}]
    english.add_pipe("entity_ruler").add_patterns(rules)
    english.to_disk("en_core_web_md")

    def predict(text):
        return [
            {"start": x.start(), "end": x.end(), "label": "DATE"}
            for x in re.finditer("today", text)
        ]

    exec(blocks("docs/labels.md", "python")[0], {"predict": predict})
    for block in blocks("docs/labels.md", "sh"):
        steps = ("--training.max_steps", 30, "--training.optimizer.head_learn_rate.rate", 0.02)
        run_commands(block, denkd, "--encoder", encoder, "--uner", uner, *steps)
        assert ("today", "DATE") in ents(spacy.load("sw/model")("we left today"))
    assert ("Luis", "PER") in ents(spacy.load("small/model")("we met Luis"))


def test_a_csv_becomes_an_installed_package(denkd, encoder, uner, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_columns(tmp_path / "test.conll", sentences(30, seed=1))
    articles = [f'{i},"{" ".join(words)}"' for i, (words, _) in enumerate(sentences(200, seed=2))]
    (tmp_path / "articles.csv").write_text("\n".join(["id,body", *articles]))
    shutil.copy("articles.csv", "es.csv"), shutil.copy("articles.csv", "sw.csv")
    Path("mixed.csv").write_text("\n".join(["id,body,language", *(f"{x},es" for x in articles)]))
    for block in blocks("docs/your-data.md", "sh"):
        if "--gold" in block:  # the person accepts every task as it is
            tasks = srsly.read_json("tasks.json")
            assert len(tasks) == 100
            srsly.write_json("export.json", [x | {"annotations": x["predictions"]} for x in tasks])
        run_commands(block, denkd, "--encoder", encoder, "--uner", uner, *QUICK)
    assert len(srsly.read_json("scores.json")["models"]) == 2
    assert "row,id,entity,label" in (tmp_path / "entities.csv").read_text(encoding="utf-8")
    metadata = next(tmp_path.glob("lib/xx_denkd_sw-*/METADATA")).read_text(encoding="utf-8")
    assert "The accuracy is on development sentences in the source language" in metadata
    assert srsly.read_json("scores.json")["ents_f"] > 0.9
    card = (
        "**Languages:** sw",
        "Universal NER, Danish-DDT: CC BY-SA 4.0",
        "`LOC`, `PER`",
        "ENTS_F",
    )
    assert [part for part in card if part not in metadata] == []
    load, train = blocks("docs/your-data.md", "python")
    assert python("-c", load, cwd="lib").stdout.startswith("[('Luis', 'PER', ")
    monkeypatch.setattr(
        spacy_denkd, "train", partial(spacy_denkd.train, encoder=encoder, uner=uner)
    )
    exec(train, {})
    assert "sw/report.html" in capsys.readouterr().out.splitlines()[-1]


def test_the_json_lines_example_reads(tmp_path):
    (tmp_path / "a.jsonl").write_text(blocks("docs/formats.md", "json")[0])
    docs = read_docs(tmp_path / "a.jsonl", spacy.blank("xx"))
    assert [ents(doc) for doc in docs] == [[("Lima", "LOC")]] * 5 + [[]]


def test_the_reference_names_every_registered_function_and_setting():
    reference = page("docs/reference.md")
    for entry_point in distribution("spacy-denkd").entry_points:
        if entry_point.group != "console_scripts":
            function = entry_point.load()
            parameters = [] if inspect.isclass(function) else inspect.signature(function).parameters
            settings = set(parameters) - {"nlp", "name"}
            assert [n for n in {entry_point.name, *settings} if f"`{n}`" not in reference] == []


def test_the_tables_are_those_that_make_docs_writes(tmp_path):
    for name in PAGES[2:]:
        emptied = re.sub(r"(<!-- table: \w+ -->\n)(\|.*\n)+", r"\1", page(name))
        (tmp_path / name.removeprefix("docs/")).write_text(emptied, encoding="utf-8")
    python(ROOT / "benchmarks/tables.py", tmp_path)
    for path in tmp_path.iterdir():
        assert path.read_text(encoding="utf-8") == page(f"docs/{path.name}")


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page(name)):
        assert ((ROOT / name).parent / target).exists()


def test_a_method_from_outside_the_package(encoder, tmp_path):
    """With a loss and a label step of its own, in a package that registers them."""
    [code], [command] = (blocks("docs/architecture.md", x) for x in ("python", "sh"))
    (tmp_path / "mine.py").write_text(code)
    for block in blocks("docs/architecture.md", "ini"):
        (tmp_path / block.splitlines()[0].removeprefix("# ")).write_text(block)
    [project] = map(tomllib.loads, blocks("docs/architecture.md", "toml"))
    entries = project["project"]["entry-points"]["spacy_misc"].items()
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[spacy_misc]\n" + "\n".join(map(" = ".join, entries))
    )
    write_columns(tmp_path / "english.conll", sentences(200))
    (tmp_path / "dutch.txt").write_text("\n".join(" ".join(w) for w, _ in sentences(30, seed=2)))
    options = (*shlex.split(command)[1:], "--encoder", encoder, *QUICK)
    python("-m", "spacy_denkd", *options, cwd=tmp_path)
    check = """
import spacy
nlp = spacy.load("dutch/model")
print(nlp("Luis left Oslo").ents, *nlp.get_pipe("ner").objectives)
print(*nlp.config["corpora"]["train"]["steps"])
"""
    shown = python("-c", check, cwd=tmp_path).stdout.split()
    assert shown[:2] == ["(Luis,", "Oslo)"]
    assert {"entropy", "surest", "distillation", "mend"} < set(shown)
    assert len(list(tmp_path.glob("dutch/work/*.zip"))) == 2


def test_the_layers_point_one_way():
    layers = re.findall(r"^\| (`\w+/`.*?) \|", page("docs/architecture.md"), flags=re.MULTILINE)
    level = {name: i for i, row in enumerate(layers) for name in re.findall(r"`(\w+)/`", row)}
    paths = list((ROOT / "src/spacy_denkd").glob("*/*.py"))
    assert paths
    for path in paths:
        imported = re.findall(r"from \.\.(\w+)", path.read_text(encoding="utf-8"))
        above = [x for x in imported if x in level and level[x] <= level[path.parent.name]]
        assert above == [], path


def test_the_experiment_example_runs_with_the_example_method(
    denkd, encoder, wikiann, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.cfg").write_text(blocks("docs/experiments.md", "ini")[0])
    [command] = blocks("docs/experiments.md", "sh")
    arguments = shlex.split(command.replace("es,hi", "no").replace("ftdt", "mine.cfg"))[1:]
    options = ("--wikiann", wikiann, "--encoder", encoder, "--training.max_steps", 1)
    assert denkd(*arguments, *options) == 0
    assert list(srsly.read_json("grid/results.json")["f1"]["no"]) == ["denkd", "mine"]


def test_the_method_with_two_teachers_runs(denkd, encoder, uner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = save_encoder(tmp_path / "other", "xlm-roberta")
    method = blocks("docs/architecture.md", "ini")[0]
    Path("a.cfg").write_text(method.replace("FacebookAI/xlm-roberta-base", str(other)))
    write_columns(tmp_path / "nl.conll", sentences(30, seed=2))
    data = ("--target", "nl.conll", "--lang", "nl", "--uner", uner, "--encoder", encoder)
    assert denkd("train", *data, "--method", "a.cfg", "--output", "nl", *QUICK) == 0
    assert {"other", "again", "second"} < srsly.read_json("nl/denkd-run.json")["seconds"].keys()
    assert ents(spacy.load("nl/model")("Luis left Oslo")) == [("Luis", "PER"), ("Oslo", "LOC")]
