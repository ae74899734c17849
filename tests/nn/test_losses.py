from math import exp, log

import pytest
import torch

from spacy_denkd.nn import losses
from spacy_denkd.nn.dropout import Dropout
from spacy_denkd.nn.heads import reversal_strength


def test_tagging_loss_adds_the_heads_and_averages_the_words():
    logits = torch.tensor([[[0.5, 0.5], [0.8, 0.2]], [[0.1, 0.9], [0.75, 0.25]]]).log()
    expected = -(log(0.5) + log(0.8) + log(0.9) + log(0.25)) / 2
    assert losses.tagging_loss(logits, torch.eye(2)).item() == pytest.approx(expected)


def test_discrepancy_is_the_mean_l1_distance():
    first, second = torch.tensor([[0.7, 0.3], [0.5, 0.5]]), torch.tensor([[0.4, 0.6], [0.6, 0.4]])
    assert losses.discrepancy_loss(first, second).item() == pytest.approx((0.6 + 0.2) / 2)


def test_variance_is_the_sum_of_squared_deviations():
    predictions = torch.tensor([[[1.0, 0.0], [0.6, 0.4], [0.8, 0.2], [0.8, 0.2]]])
    mean, variance = losses.soft_labels(predictions)
    assert mean[0].tolist() == pytest.approx([0.8, 0.2])
    assert variance.tolist() == pytest.approx([4 * 0.2**2])


def test_distillation_discounts_uncertain_words():
    student, teacher = torch.tensor([[0.5, 0.5], [0.2, 0.8]]), torch.tensor([[1.0, 0], [0.4, 0.6]])
    loss = losses.distillation_loss(student, teacher, torch.tensor([0.0, 2.0]))
    assert loss.item() == pytest.approx((0.5 + 0.08 * exp(-2)) / 2)


def test_reversal_strength_rises_from_zero_to_one():
    values = [reversal_strength(progress, 10) for progress in (0, 0.1, 1)]
    assert values == pytest.approx([0, 0.462117, 0.999909], abs=1e-6)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(50_001, 4))
    assert (dropped == 0).float().mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
