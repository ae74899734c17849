import gc
import json
import os
import shutil
from importlib.metadata import version
from types import SimpleNamespace

import pytest
import spacy
import torch
from helpers import gold_docs, run_denkd, save_encoder, sentences, write_columns
from spacy.cli.train import train
from spacy.vocab import Vocab

from spacy_denkd.corpora.sources import CATALOGUE
from spacy_denkd.formats.docbin import without_annotation, write_docbin

torch.set_num_threads(1)  # tiny models only lose time to threads

# Not WikiANN's own order: the names have to come from the data set's features.
TAGS = ["I-SHIP", "B-LOC", "O", "B-PER", "I-PER", "I-LOC", "B-SHIP"]
SPLITS = {"train": 200, "validation": 100, "test": 40}
SLOWEST = ("test_project.py", "test_ray.py", "test_real_encoder.py")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture(autouse=True)
def _quick_collections():
    """Each stage collects garbage. This spares it the objects of the libraries."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _shared_cache(tmp_path_factory):
    """No test touches the cache of the person who runs it."""
    os.environ["DENKD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _quick_processes(tmp_path_factory):
    """spaCy imports every installed plugin, and these would double each new process's start.

    Of two distributions with one name, only the first on the path gives its entry points.
    """
    folder = tmp_path_factory.mktemp("hidden plugins")
    for name in ("presidio_analyzer", "spacy_transformers"):
        (info := folder / f"{name}-{version(name)}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version(name)}\n")
    os.environ["PYTHONPATH"] = str(folder)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one, as a new user has."""
    monkeypatch.setenv("DENKD_CACHE", str(tmp_path / "user cache"))
    return tmp_path / "user cache"


@pytest.fixture(scope="session")
def uner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uner")
    (folder / "en_ewt").mkdir()
    plain = [(["we", "left", "today", "."], ["O", "O", "B-OTH", "O"])] * 20
    for split, count in {"train": 200, "dev": 40}.items():
        write_columns(folder / f"en_ewt/{split}.iob2", [*sentences(count, split), *plain])
    for name in CATALOGUE.keys() - {"en_ewt"}:
        (folder / name).mkdir()
        write_columns(folder / name / "train.iob2", sentences(10, name))
    return folder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_docbin(folder / "train.spacy", gold_docs(Vocab(), 200, seed=1))
    write_docbin(folder / "dev.spacy", gold_docs(Vocab(), 50, seed=2))
    write_docbin(folder / "raw.spacy", map(without_annotation, gold_docs(Vocab(), 100, seed=3)))
    return folder


@pytest.fixture(scope="session")
def wikiann(tmp_path_factory):
    from datasets import ClassLabel, Dataset, Features, List, Value

    folder = tmp_path_factory.mktemp("data") / "my wikiann"
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=TAGS)))
    configs = []
    for lang in ("en", "no", "zh-yue"):
        files = [{"split": split, "path": f"{lang}/{split}.parquet"} for split in SPLITS]
        configs.append({"config_name": lang, "data_files": files})
        (folder / lang).mkdir(parents=True)
        for split, count in SPLITS.items():
            rows = [
                {"tokens": words, "ner_tags": [TAGS.index(tag) for tag in tags]}
                for words, tags in sentences(count, seed=lang + split)
            ]
            Dataset.from_list(rows, features).to_parquet(folder / lang / f"{split}.parquet")
    (folder / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")
    return folder


@pytest.fixture
def denkd():
    """Run the command. Returns 0, or the message that it failed with."""
    return run_denkd


@pytest.fixture(scope="session")
def run(tmp_path_factory, encoder, corpus):
    """Every stage, by `spacy train` on the shipped configs. The encoder is gone afterwards."""
    folder = tmp_path_factory.mktemp("run")
    own_encoder = shutil.copytree(encoder, folder / "encoder")

    def stage(config, component, steps, rate, **paths):
        paths.update(encoder=own_encoder, dev=corpus / "dev.spacy")
        overrides = {f"paths.{name}": str(path) for name, path in paths.items()}
        overrides["training.max_steps"] = steps
        overrides["training.optimizer.learn_rate.rate"] = rate / 20
        overrides["training.optimizer.head_learn_rate.rate"] = rate
        overrides[f"components.{component}.model.tok2vec.frozen_layers"] = 1
        assert run_denkd("config", config, "--output", folder / f"{config}.cfg") == 0
        train(folder / f"{config}.cfg", folder / config, overrides=overrides)
        return folder / config / "model-last"

    source = corpus / "train.spacy"
    teacher = stage("teacher", "teacher", 150, 0.01, train=source)
    adapted = stage(
        "adapt", "teacher", 10, 0.0005, train=source, target=corpus / "raw.spacy", teacher=teacher
    )
    labels = folder / "labels.zip"
    assert run_denkd("label", adapted, corpus / "raw.spacy", labels) == 0
    student = stage("student", "ner", 20, 0.0005, labels=labels, teacher=adapted)
    shutil.rmtree(own_encoder)
    return SimpleNamespace(teacher=teacher, adapted=adapted, labels=labels, student=student)


@pytest.fixture
def nlp(run):
    return spacy.load(run.student)
