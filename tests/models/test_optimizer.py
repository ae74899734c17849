import pytest
import torch
from helpers import examples, model_config
from spacy.util import registry

from spacy_denkd.pipeline.tokenizer import blank_pipeline


def test_the_heads_move_at_their_own_rate(encoder):
    nlp = blank_pipeline()
    model = nlp.add_pipe("denkd_ner", config={"model": model_config(encoder)}).model
    batch = examples(nlp.vocab, 8)
    nlp.initialize(lambda: batch)
    modules = [model.get_ref(name).shims[0].module for name in ("tok2vec", "heads")]
    flat = torch.nn.utils.parameters_to_vector
    before = [flat(module.parameters()) for module in modules]
    nlp.update(batch, sgd=registry.optimizers.get("spacy-denkd.AdamW.v1")(0.001, 0.05, L2=0.0))
    # Adam's first step moves a weight by the learning rate, whatever its gradient.
    steps = [(flat(m.parameters()) - b).abs().max() for m, b in zip(modules, before, strict=True)]
    assert [step.item() for step in steps] == pytest.approx([0.001, 0.05], rel=0.01)


def test_the_rate_rises_then_falls_and_no_step_is_wasted():
    rates = list(registry.schedules.get("spacy-denkd.warmup_linear.v1")(8.0, 4, warmup=0.4))
    assert rates == pytest.approx([4, 8, 6, 4, 2])
