"""Store what the installed release makes with a tiny encoder, for later releases to open.

Run it once for each release, in a checkout of that release:

    python tests/releases/make.py tests/releases/VERSION
"""

import json
import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import spacy
import srsly
import typer
from helpers import python, save_encoder, sentences, write_columns

from spacy_denkd.cli import app

TEXTS = ["we met Ana Ruiz near Zanzibar in Cabo Verde", "Luis saw Santa Clara Dos today."]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-SHIP", "I-SHIP"]
METHOD = """[overlay]
on = "denkd.cfg"

[overrides]
adapt.components.teacher.prior_weight = 0.0
student.corpora.train.steps.mend = null
student.corpora.train.steps.targets = {"@misc":"spacy-denkd.select_targets.v1","targets":"one-pass"}
"""
SETTINGS = """--encoder encoder --training.max_steps 3 --teacher.training.max_steps 100
--teacher.training.optimizer.head_learn_rate.rate 0.02
--components.teacher.model.hidden_width 32 --components.ner.model.hidden_width 32
--components.teacher.model.tok2vec.frozen_layers 1 --components.ner.model.tok2vec.frozen_layers 1
--components.teacher.model.tok2vec.precision fp32 --components.ner.model.tok2vec.precision fp32"""
COMMANDS = {
    "run": f"train --source en.conll --target raw.txt --lang cy --output run "
    f"--cache run/work {SETTINGS}",
    "experiment": "experiment --langs no --methods denkd,mine.cfg --wikiann wikiann "
    f"--output experiment {SETTINGS}",
    "labels": "label run/teacher raw.txt labels.zip --plain",
    "int8": "export run/model int8 --check-on raw.txt",
}


def write_inputs():
    from datasets import ClassLabel, Dataset, Features, List, Value

    # A folder's key holds the times of its files, which git does not keep.
    for path in save_encoder(Path("encoder")).iterdir():
        os.utime(path, ns=(0, 0))
    write_columns(Path("en.conll"), sentences(200))
    Path("raw.txt").write_text("\n".join(" ".join(words) for words, _ in sentences(40, seed=1)))
    Path("mine.cfg").write_text(METHOD)
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=TAGS)))
    splits, configs = {"train": 100, "validation": 40, "test": 40}, []
    for lang in ("en", "no"):
        files = [{"split": split, "path": f"{lang}-{split}.parquet"} for split in splits]
        configs.append({"config_name": lang, "data_files": files})
        for split, count in splits.items():
            made = sentences(count, seed=lang + split)
            rows = [{"tokens": w, "ner_tags": list(map(TAGS.index, t))} for w, t in made]
            Dataset.from_list(rows, features).to_parquet(f"wikiann/{lang}-{split}.parquet")
    Path("wikiann/README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")


def predictions(model):
    return [
        {
            "text": doc.text,
            "entities": [[x.text, x.label_] for x in doc.ents],
            "numbers": [*(x._.confidence for x in doc.ents), *(t._.uncertainty for t in doc)],
        }
        for doc in spacy.load(model).pipe(TEXTS)
    ]


def soft_labels(path):
    reader = {"@readers": "spacy-denkd.SoftLabelCorpus.v1", "path": path}
    reader["steps"] = {"mend": {"@misc": "spacy-denkd.mend.v1"}}
    examples = spacy.registry.resolve({"corpus": reader})["corpus"](spacy.blank("xx"))
    stored = [eg.reference.user_data["spacy_denkd.soft_labels"] for eg in examples]
    return [[x.probabilities.tolist(), x.variance.tolist()] for x in stored[:5]]


def surface(project):
    commands = typer.main.get_command(app).commands
    return {
        "flags": {name: [o for x in c.params for o in x.opts] for name, c in commands.items()},
        "registered": [[x.group, x.name] for x in distribution("spacy-denkd").entry_points],
        "variables": list(project["vars"]),
        "workflows": list(project["workflows"]),
        "commands": [command["name"] for command in project["commands"]],
    }


if __name__ == "__main__":
    folder, project = Path(sys.argv[1]), srsly.read_yaml("project.yml")
    folder.mkdir()
    os.chdir(folder)
    write_inputs()
    for command in COMMANDS.values():
        python("-m", "spacy_denkd", *command.split())
    for path in [*Path().rglob(".*lock"), *Path().glob("experiment/*.png")]:
        path.unlink()
    # These may go once they have their scores, and they are most of the size.
    for name in ("student", "adapt"):
        for path in Path("experiment/work").glob(f"{name}-*"):
            shutil.rmtree(path)
    models = ("run/model", "run/teacher", "int8")
    expected = {
        "commands": {name: command.split() for name, command in COMMANDS.items()},
        "predictions": {model: predictions(model) for model in models},
        "soft_labels": soft_labels("labels.zip"),
        "surface": surface(project),
    }
    Path("expected.json").write_text(json.dumps(expected))
