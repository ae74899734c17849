import numpy as np
import pytest
import spacy
import torch
from helpers import example, examples, model_config, sentences
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import fix_random_seed

from spacy_denkd.methods.prior import find_markers, frequent_words, name_openings, prior_targets
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def make_teacher(encoder, **settings):
    fix_random_seed(0)
    nlp = blank_pipeline()
    model = {**model_config(encoder, "Teacher", dropout=0.0, precision="fp32"), "dropout": 0.0}
    teacher = nlp.add_pipe("denkd_teacher", config={"model": model, **settings})
    nlp.initialize(lambda: examples(nlp.vocab, 20))
    return nlp, teacher


def weights(teacher, part):
    module = teacher.model.get_ref(part).shims[0].module
    return [weight for weight in module.parameters() if weight.requires_grad]


def take_gradient(teacher, part):
    gradient = torch.cat([weight.grad.flatten() for weight in weights(teacher, part)])
    for weight in weights(teacher, part):
        weight.grad = None
    return gradient


def raw_examples(vocab):
    return [example(vocab, words) for words, _ in sentences(8)]


@pytest.mark.parametrize(("part", "direction"), [("heads", 1), ("tok2vec", -1)])
def test_descending_the_gradient_parts_the_heads_but_the_encoder_joins_them(
    encoder, part, direction
):
    nlp, teacher = make_teacher(encoder, discrepancy_weight=1.0, prior_weight=0.0)
    raw = raw_examples(nlp.vocab)

    def distance():
        logits = torch.as_tensor(teacher.model.predict([eg.predicted for eg in raw]))
        first, second = logits.softmax(dim=-1).unbind(dim=1)
        return (first - second).abs().sum(dim=-1).mean().item()

    before = distance()
    assert teacher.update(raw)["denkd_teacher"] == pytest.approx(-before)
    with torch.no_grad():
        for weight in weights(teacher, part):
            weight -= 0.01 * weight.grad
    assert np.sign(distance() - before) == direction


def test_the_schedule_scales_the_encoders_gradient_and_not_the_heads(encoder):
    nlp, teacher = make_teacher(encoder, discrepancy_weight=1.0, prior_weight=0.0)
    before_update = registry.callbacks.get("spacy-denkd.reversal_schedule.v1")(steps=100)
    gradients = []
    for step in (10, 100):
        before_update(nlp, {"step": step, "epoch": 0})
        teacher.update(raw_examples(nlp.vocab))
        gradients.append([take_gradient(teacher, part) for part in ("tok2vec", "heads")])
    (early_encoder, early_heads), (late_encoder, late_heads) = gradients
    assert (early_encoder.norm() / late_encoder.norm()).item() == pytest.approx(0.46216, abs=1e-4)
    assert torch.allclose(early_heads, late_heads)


def test_raw_text_gives_no_tagging_loss(encoder):
    nlp, teacher = make_teacher(encoder, discrepancy_weight=0.0, prior_weight=0.0)
    gold = examples(nlp.vocab, 4)
    assert teacher.update(raw_examples(nlp.vocab))["denkd_teacher"] == 0
    mixed = teacher.update(gold + raw_examples(nlp.vocab))["denkd_teacher"]
    assert mixed == pytest.approx(teacher.update(gold)["denkd_teacher"])
    assert mixed > 0


def test_the_teacher_predicts_and_its_heads_differ(run):
    nlp = spacy.load(run.adapted)
    assert nlp.evaluate(examples(nlp.vocab, 40, seed=9))["ents_f"] > 0.95
    logits = nlp.get_pipe("teacher").model.predict([nlp.make_doc("Luis left Oslo")])
    assert logits.shape == (3, 2, 7)
    assert not np.allclose(logits[:, 0], logits[:, 1], atol=0.01)


def test_frequent_words_leave_out_common_names_and_lone_characters():
    texts = ["SEE Lima , of 中"] * 30 + ["rare"] * 15 + [f"w{i}" for i in range(100)]
    docs = [Doc(Vocab(), words=text.split()) for text in texts]
    assert frequent_words(docs, 0.1) == {"SEE", ",", "of"}
    assert frequent_words(docs, 0.25) == set()


@pytest.mark.parametrize(
    ("texts", "is_frequent"),
    [
        ([f"Mount w{i}" for i in range(40)], False),
        ([f"Mount w{i}" for i in range(40)] + ["we mount"] * 2, False),
        ([f"Mount w{i}" for i in range(40)] + ["we mount"] * 3, True),
        ([f"MOUNT w{i}" for i in range(40)], True),
        (["Mount it here", "Mount it there"] * 20, True),
    ],
)
def test_a_word_that_keeps_its_capital_and_opens_different_sentences_is_spared(texts, is_frequent):
    vocab = Vocab()
    docs = [Doc(vocab, words=text.split()) for text in [*texts, ""]]
    assert (docs[0][0].text in frequent_words(docs, 0.1)) == is_frequent


def test_the_prior_hides_an_opening_frequent_word_and_lets_no_other_begin_a_name():
    table = {"Lima": [0.2, 0.6, 0.2], "of": [0.5, 0.25, 0.25]}  # O, B, I
    docs = [Doc(Vocab(), words=words) for words in (["SEE", "Lima"], ["Lima", "of"])]

    def tag_scores(shown):
        return np.log([table[token.text] for doc in shown for token in doc])

    # The second doc has the sequences OO, BO and BI, with weights 2, 6 and 3.
    expected = [[1, 0, 0], [0.25, 0.75, 0], [2 / 11, 9 / 11, 0], [8 / 11, 0, 3 / 11]]
    assert prior_targets(docs, tag_scores, {"SEE", "of"}, ()) == pytest.approx(np.array(expected))


def test_the_prior_lets_a_common_word_open_a_name_where_its_capital_says_so():
    texts = ["Vive en El Salvador", "El Salvador crece", "El Presidente habla", "Ama el Caribe"]
    docs = [Doc(Vocab(), words=text.split()) for text in texts]

    def tag_scores(shown):
        return np.log([[0.01, 0.98, 0.01] for doc in shown for _ in doc])

    targets = prior_targets(docs, tag_scores, {"El", "el"}, (), name_openings(docs))
    begins = targets[[word.lower() == "el" for word in " ".join(texts).split()], 1]
    assert begins.round().tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("texts", "markers"),
    [
        (["SEE Lima"] * 26, {"SEE"}),
        (["SEE Lima"] * 25, set()),  # a quarter of a tenth is not enough
        (["SEE"] * 40, set()),
        (["Mount Etna"] * 40, set()),
        (["NASA said"] * 40 + ["at NASA"] * 3, set()),
        (["SEE Lima"] * 40 + ["we SEE"] * 2 + ["we SEEM"] * 9, {"SEE"}),
        (["देखें दिल्ली"] * 40, {"देखें"}),
        (["重 定 向 # 北 京"] * 40, {"重 定", "重 定 向"}),
        (["重 定 向 上"] * 20 + ["重 定 向 北 京"] * 20, {"重 定", "重 定 向"}),
        (["中 国 。"] * 40 + ["在 中 国"] * 9, set()),
        (["a cat"] * 40, set()),
    ],
)
def test_a_marker_opens_many_sentences_and_is_found_nowhere_else(texts, markers):
    vocab = Vocab()
    docs = [Doc(vocab, words=text.split()) for text in texts + ["Yes"] * (1000 - len(texts))]
    assert {" ".join(words) for words in find_markers(docs, 0.1)} == markers


def test_the_prior_hides_the_longest_marker_and_keeps_it_out_of_names():
    docs = [Doc(Vocab(), words=list(text)) for text in ("重定向京", "京重定")]

    def tag_scores(shown):
        assert [len(doc) for doc in shown] == [1, 3]
        return np.log([[0.2, 0.6, 0.2]] * 4)

    targets = prior_targets(docs, tag_scores, (), {tuple("重定"), tuple("重定向")})
    assert targets[:4] == pytest.approx(np.array([[1, 0, 0]] * 3 + [[0.25, 0.75, 0]]))
    assert targets[5, 1] > 0.5  # away from the opening, the same characters may begin a name


def test_a_teacher_stores_its_markers_and_learns_from_them(encoder, tmp_path):
    nlp, teacher = make_teacher(encoder, discrepancy_weight=0.0, frequent_share=1.0)
    raw = [example(nlp.vocab, [first, "Lima"]) for first in ["SEE"] * 30 + ["Ana"] * 30]
    logits = np.random.default_rng(0).normal(size=(2, 4, 7)).astype("f")
    teacher.initialize(lambda: [*examples(nlp.vocab, 20), *raw])
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path).get_pipe(teacher.name)
    assert (loaded.cfg["frequent_words"], loaded.cfg["markers"]) == ([], [["SEE"]])
    _, gradient = loaded.get_loss(raw[:1], logits)
    assert (gradient[0, :2, 0] < 0).all() and (gradient[0, :2, 1:] > 0).all()  # towards O alone


def test_the_priors_targets_do_not_move_with_the_teacher(encoder):
    nlp, teacher = make_teacher(encoder, discrepancy_weight=0.0)
    raw = raw_examples(nlp.vocab)
    logits = np.random.default_rng(0).normal(size=(sum(map(len, raw)), 4, 7)).astype("f")
    before, _ = teacher.get_loss(raw, logits)
    optimizer = registry.optimizers.get("spacy-denkd.AdamW.v1")(0.01, 0.1)
    teacher.update(examples(nlp.vocab, 8), sgd=optimizer)
    assert teacher.get_loss(raw, logits)[0] == pytest.approx(before)
    teacher.initialize(lambda: examples(nlp.vocab, 20))
    assert teacher.get_loss(raw, logits)[0] != pytest.approx(before)


@pytest.mark.parametrize(("lines", "label"), [(10, ""), (40, "SHIP")])
def test_adaptation_untags_boilerplate_but_not_the_name_that_a_text_is_about(run, lines, label):
    nlp = blank_pipeline()
    config = {
        "model": spacy.load(run.teacher).config.interpolate()["components"]["teacher"]["model"]
    }
    teacher = nlp.add_pipe("denkd_teacher", config=config)
    target = [example(nlp.vocab, ["Nautilus", *words]) for words, _ in sentences(lines)]
    target *= 40 // lines
    teacher.initialize(lambda: target, start_from=run.teacher)
    assert nlp("Nautilus left Lima")[0].ent_type_ == "SHIP"
    optimizer = registry.optimizers.get("spacy-denkd.AdamW.v1")(0.003, 0.003)
    for _ in range(40):
        teacher.update(target, sgd=optimizer)
    assert [token.ent_type_ for token in nlp("Nautilus left Lima")] == [label, "", "LOC"]
