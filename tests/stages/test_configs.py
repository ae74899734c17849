import pytest
import spacy
from helpers import ROOT, ents, examples, sentences
from spacy.cli.debug_config import debug_config
from spacy.cli.init_config import fill_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin
from spacy.util import load_config
from spacy.vocab import Vocab

from spacy_denkd import DenkdError

CONFIGS = ROOT / "configs"
NAMES = ["teacher", "adapt", "student", "student-small", "student-cnn", "cnn", "listener"]
NAMES += ["paper/teacher", "paper/adapt", "paper/student", "student-mini", "teacher-prose"]
TEXT, FOUND = "we met Ana Ruiz in Lima", [("Ana Ruiz", "PER"), ("Lima", "LOC")]


@pytest.mark.parametrize("name", NAMES)
def test_a_whole_config_passes_spacys_own_check(denkd, name, corpus, tmp_path):
    whole = tmp_path / "whole.cfg"
    assert denkd("config", name, "--output", whole) == 0
    if name in ("cnn", "listener"):
        fill_config(whole, whole, silent=True)
    debug_config(whole, overrides={f"paths.{key}": str(corpus) for key in ("train", "dev")})


def test_an_overlay_adds_to_a_block_and_replaces_one_of_another_function(denkd, tmp_path):
    (tmp_path / "mine.cfg").write_text(
        '[overlay]\non = "student.cfg"\n[training]\nmax_steps = 7\n'
        'batcher = {"@batchers": "spacy.batch_by_words.v1", "size": 100}\n'
    )
    assert denkd("config", tmp_path / "mine.cfg", "--output", tmp_path / "whole.cfg") == 0
    training = load_config(tmp_path / "whole.cfg", interpolate=True)["training"]
    assert training["batcher"] == {"@batchers": "spacy.batch_by_words.v1", "size": 100}
    rate = training["optimizer"]["learn_rate"]
    assert (rate["steps"], rate["rate"], rate["warmup"]) == (7, 0.00002, 0.1)


def test_fill_config_completes_a_bare_factory(tmp_path):
    base = tmp_path / "base.cfg"
    base.write_text(
        '[nlp]\nlang = "es"\npipeline = ["ner"]\n[components]\n'
        '[components.ner]\nfactory = "denkd_ner"\n'
    )
    _, filled = fill_config(tmp_path / "filled.cfg", base, silent=True)
    tok2vec = filled["components"]["ner"]["model"]["tok2vec"]
    assert tok2vec["name"] == "google-bert/bert-base-multilingual-cased"


@pytest.mark.parametrize("model", ["teacher", "adapted", "student"])
def test_a_trained_pipeline_resumes_training_at_a_rate_that_lasts(run, model):
    nlp = spacy.load(getattr(run, model))
    optimizer = nlp.resume_training()
    rate = optimizer.learn_rate
    for _ in range(200):
        optimizer.step_schedules()
    assert optimizer.learn_rate == rate > 0
    assert sum(nlp.update(examples(nlp.vocab, 4), sgd=optimizer).values()) > 0


def run_config(name, output, steps, **overrides):
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    overrides = {k: str(v) if k.startswith("paths") else v for k, v in overrides.items()}
    train(CONFIGS / name, output, overrides={**overrides, "training.max_steps": steps})
    return output / "model-last"


def test_the_cnn_config_learns_and_gives_dropout_variance(corpus, tmp_path):
    data = {"paths__train": corpus / "train.spacy", "paths__dev": corpus / "dev.spacy"}
    model = run_config("cnn.cfg", tmp_path, 40, **data)
    nlp = spacy.load(model, config={"components.ner.mc_samples": 3})
    assert ents(nlp(TEXT)) == FOUND
    variances = [[token._.mc_variance for token in nlp("Zanzibar left")] for _ in range(2)]
    assert variances[0] == variances[1]
    assert max(variances[0]) > 0
    assert [len(doc) for doc in nlp.pipe(["", " ", TEXT])] == [0, 1, 6]


def test_the_listener_config_shares_its_encoder_with_a_tagger(encoder, tmp_path, denkd):
    data = tmp_path / "data.spacy"
    docs = (
        Doc(Vocab(), words=words, ents=tags, tags=["X" if t == "O" else "NAME" for t in tags])
        for words, tags in sentences(200)
    )
    DocBin(docs=docs).to_disk(data)
    model = run_config(
        "listener.cfg",
        tmp_path,
        100,
        paths__train=data,
        paths__dev=data,
        paths__encoder=encoder,
        training__optimizer__learn_rate__rate=0.001,
        training__optimizer__head_learn_rate__rate=0.01,
    )
    nlp = spacy.load(model)
    assert nlp.get_pipe("transformer").listening_components == ["tagger", "ner"]
    empty, doc = nlp.pipe(["", TEXT])
    assert (ents(empty), ents(doc)) == ([], FOUND)
    assert [token.tag_ for token in doc] == ["X", "X", "NAME", "NAME", "X", "NAME"]
    assert denkd("calibrate", model, data, tmp_path / "calibrated") == 0
    with pytest.raises(DenkdError, match="a listener only receives"):
        spacy.load(model, config={"components.ner.mc_samples": 2})
