"""The losses and label steps of the paper's rivals, against values worked out by hand."""

import math
import random
from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import example, model_config, save_encoder
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab

from spacy_denkd.methods.advpicker import language_loss
from spacy_denkd.methods.dualner import boundaries, paired
from spacy_denkd.methods.msd import mmd
from spacy_denkd.methods.prokd import Prototypes, contrast
from spacy_denkd.models.taggers import predict_outputs
from spacy_denkd.pipeline.objectives import Batch
from spacy_denkd.pipeline.targets import SoftLabels, set_soft_labels
from spacy_denkd.pipeline.tokenizer import blank_pipeline

LABELS = ("LOC", "PER")
CERTAIN = np.eye(5, dtype=np.float32)


def made(name, **settings):
    return registry.misc.get(f"spacy-denkd.{name}.v1")(**settings)


def soft(path, **arrays):
    return SoftLabels(LABELS, CERTAIN[path], np.zeros(len(path)), arrays)


def taught(path, **arrays):
    new = example(Vocab(), ["a"] * len(path))
    set_soft_labels(new.reference, soft(path, **arrays))
    return new


def batch_of(*examples):
    """With random outputs, from two heads."""
    tokens = sum(len(x.predicted) for x in examples)
    torch.manual_seed(0)
    shapes = {"logits": (tokens, 2, 5), "words": (tokens, 4), "layers": (tokens, 12, 4)}
    outputs = {name: torch.randn(shape, requires_grad=True) for name, shape in shapes.items()}
    return Batch(list(examples), SimpleNamespace(labels=LABELS, cfg={})), outputs


def both_languages():
    return example(Vocab(), ["a", "\n", "b"], ["B-LOC", "O", "O"]), example(Vocab(), ["c", "d"])


def test_a_discriminator_that_cannot_tell_loses_two_ln_2():
    assert language_loss(torch.zeros(3), torch.zeros(7)) == pytest.approx(2 * math.log(2))
    sure = language_loss(torch.tensor([0.8]).logit(), torch.tensor([0.4]).logit())
    assert sure == pytest.approx(-math.log(0.8) - math.log(0.6))


def test_the_discriminator_and_the_encoder_each_learn_from_their_own_loss():
    gradients = []
    for confusion in (0.0, 1.0):
        batch, outputs = batch_of(*both_languages())
        loss = made("adversary", confusion=confusion)
        loss(batch, outputs).backward()
        gradients.append(loss.weights["hidden.weight"].grad)
        moved = outputs["words"].grad.any(dim=1).tolist()
        assert moved == [bool(confusion) and word for word in (True, False, True, True, True)]
        assert outputs["logits"].grad is None
    assert gradients[0].any() and torch.equal(*gradients)


def test_the_sentence_whose_language_is_plainest_is_dropped():
    corpus = [
        (Doc(Vocab(), words=[str(d), "\n"]), soft([0, 0], is_source=np.array([d, 1.0])))
        for d in (0.5, 0.1, 0.6, 0.95, 0.3)
    ]
    assert {doc[0].text for doc, _ in made("ambiguous")(corpus)} == {"0.5", "0.1", "0.6", "0.3"}


@pytest.mark.parametrize("earlier", [0.0, 9.0, None])
def test_a_fall_in_the_loss_makes_the_drawn_actions_likelier(earlier):
    batch, outputs = batch_of(*(taught([i % 5, 0]) for i in range(8)))
    loss = made("reinforced_distillation", steps=10, warmup=0.0)
    loss.losses = [earlier or 0.0]
    if earlier is None:
        loss._reward = lambda: 0.0
    loss(batch, outputs).backward()
    kept = np.repeat(loss.drawn, 2).tolist()
    assert 0 < sum(kept) < 16
    assert outputs["logits"].grad[:, 0].any(dim=1).tolist() == kept
    assert outputs["words"].grad is None

    def likelihood():
        parts = (outputs["words"], outputs["logits"][:, 0].softmax(-1))
        parts += (torch.tensor(batch.soft_labels[0]),)
        keep = loss._policy(*(part.split(2) for part in parts)).sigmoid()
        return torch.where(torch.tensor(loss.drawn), keep, 1 - keep).log().sum().item()

    before = likelihood()
    for weight in loss.weights.values():
        weight.data -= 1e-3 * weight.grad
    assert np.sign(likelihood() - before) == {0.0: -1, 9.0: 1, None: 0}[earlier]


def test_entities_survive_the_trip_to_starts_and_ends():
    rng = random.Random(0)
    for _ in range(200):
        cuts = [0, *sorted(rng.sample(range(1, 12), 5)), 12]
        pairs = pairwise(cuts)
        found = [(start, end, rng.randrange(2)) for start, end in pairs if rng.random() < 0.7]
        assert paired(*boundaries(found, 12)) == found
    assert paired(np.array([1, 0, 2, 0]), np.array([0, 2, 1, 2])) == [(2, 4, 1)]


def test_each_task_gets_the_others_answer():
    marks = {"starts": CERTAIN[[0, 0, 2], :3], "ends": CERTAIN[[0, 0, 2], :3]}
    doc = Doc(Vocab(), words=["a", "b", "c"])
    [(_, crossed)] = made("cross_tasks")([(doc, soft([1, 2, 0], **marks))])
    assert crossed.probabilities.argmax(axis=1).tolist() == [0, 0, 3]
    assert [x.argmax(axis=1).tolist() for x in crossed.arrays.values()] == [[1, 0, 0], [0, 1, 0]]


def test_entities_of_one_label_are_drawn_together_across_languages():
    english = example(Vocab(), ["a", "b", "c"], ["B-LOC", "I-LOC", "B-PER"])
    batch, outputs = batch_of(english, taught([1, 0, 1]))
    places = [outputs["words"][edges, :].flatten() for edges in ([0, 1], [3, 3], [5, 5])]
    expected = sum((a - b).square().mean() for a, b in combinations(places, 2)) / 3
    loss = made("entity_alignment")
    assert loss(batch, outputs).item() == pytest.approx(expected.item())
    assert loss(batch, {"words": torch.ones(6, 4)}) == 0
    assert loss(*batch_of(english)) is None


def test_the_maximum_mean_discrepancy():
    first, second = torch.randn(3, 4), torch.randn(5, 4)
    assert mmd(first, first) == pytest.approx(0, abs=1e-5) == mmd(first[:1], first[:1])
    assert mmd(first, second) == pytest.approx(mmd(7 * second, 7 * first).item(), abs=1e-5)
    assert mmd(first[:1], second[:1]) == pytest.approx(6.186, abs=1e-3)


def test_eight_lower_layers_learn_from_the_gold_or_from_the_teachers_own():
    theirs = np.full((2, 8, 5), 0.2, dtype=np.float32)
    for examples in ([both_languages()[0]], [taught([0, 1], layers=theirs)]):
        batch, outputs = batch_of(*examples)
        loss = made("layer_heads")
        loss(batch, outputs).backward()
        assert outputs["layers"].grad.any(dim=(0, 2)).tolist() == [0] * 3 + [1] * 8 + [0]
        assert len(loss.weights) == 17 and all(x.grad.any() for x in loss.weights.values())
        for weight in loss.weights.values():
            weight.data.zero_()  # every head says 0.2 for every tag
        expected = 0 if batch.soft_words.any() else math.log(5)
        assert loss(batch, outputs).item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_the_layers_and_the_opening_are_those_of_transformers(kind, tmp_path):
    from transformers import AutoModel, AutoTokenizer

    encoder, nlp = save_encoder(tmp_path, kind, contextual=True), blank_pipeline()
    ner = nlp.add_pipe("denkd_ner", config={"model": model_config(encoder, precision="fp32")})
    nlp.initialize(lambda: [both_languages()[0]])
    ours = predict_outputs(ner.model, [nlp.make_doc(x) for x in ("we", "Luis left")], layers=True)
    ids = AutoTokenizer.from_pretrained(encoder)("Luis left", return_tensors="pt").input_ids
    theirs = torch.cat(AutoModel.from_pretrained(encoder)(ids, output_hidden_states=True)[-1][1:])
    assert torch.allclose(ours["layers"][1:], theirs[:, 1:3].transpose(0, 1), atol=1e-4)
    assert torch.allclose(ours["opening"][1:], theirs[-1, 0], atol=1e-4)


def test_a_prototype_is_a_moving_mean_that_outlasts_a_batch_without_its_tag():
    prototypes, words = Prototypes(), torch.tensor([[1.0], [3.0], [8.0]])
    prototypes.update(words, torch.tensor(CERTAIN[[0, 0, 1]]))
    found = prototypes.update(words[2:], torch.tensor(CERTAIN[[0]]))
    assert {tag: x.item() for tag, x in found.items()} == pytest.approx({0: 2.6, 1: 8.0})


def test_matched_prototypes_have_the_lower_contrast_at_any_length():
    axes = torch.eye(2)
    assert contrast(axes, 5 * axes) == pytest.approx(math.log(1 + 2 * math.exp(-1 / 0.7)))
    assert contrast(axes, axes.flip(0)) == pytest.approx(math.log(2 + math.exp(1 / 0.7)))


@pytest.mark.parametrize("length", [1, 20])
@pytest.mark.parametrize(
    ("trust", "path"), [(0.0, [0, 0, 1, 0]), (0.6, [0, 0, 1, 0]), (0.7, [0, 0, 1, 1])]
)
def test_distillation_gives_way_to_the_prototypes_at_any_length(trust, path, length):
    # The last word is 0 from one prototype and 1.05 from the other, so they give it 0.82 and 0.18.
    # That outvotes a certain teacher from a trust of 0.61.
    batch, outputs = batch_of(taught([0, 0, 1, 0]))
    outputs["words"] = length * torch.eye(2)[[0, 0, 1, 1]]
    loss = made("prototype_distillation", steps=1, trust=trust)
    assert loss(batch, outputs) == made("distillation")(batch, outputs)
    own = -outputs["logits"][:, 0].log_softmax(dim=-1)[range(4), path].mean()
    assert loss(batch, outputs).item() == pytest.approx(5 * own.item())


def test_cross_entropy_on_soft_labels_is_discounted_by_their_variance():
    lesson = example(Vocab(), ["a"])
    halves = np.array([[0.5, 0.5, 0, 0, 0]])
    set_soft_labels(lesson.reference, SoftLabels(LABELS, halves, np.array([math.log(2)])))
    logits = torch.tensor([[[0.4, 0.1, 0.2, 0.2, 0.1]]]).log()
    loss = made("soft_tagging")(batch_of(lesson)[0], {"logits": logits})
    assert loss == pytest.approx(-(math.log(0.4) + math.log(0.1)) / 4)
