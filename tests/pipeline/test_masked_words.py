import pytest
import spacy
import torch
from helpers import examples, model_config, save_encoder
from spacy.util import registry

from spacy_denkd import DenkdError
from spacy_denkd.nn.masked import MaskedPieces
from spacy_denkd.nn.packing import pack
from spacy_denkd.nn.pretrained import load_masked
from spacy_denkd.pipeline.tokenizer import blank_pipeline


@pytest.fixture(scope="module", params=["bert", "xlm-roberta"])
def masked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    return save_encoder(folder, request.param, contextual=True, head=True)


def learnt(encoder, folder, **settings):
    """The losses of 30 steps. The pipeline is saved to the folder."""
    nlp = blank_pipeline()
    nlp.add_pipe("denkd_masked_words", config={"encoder": str(encoder), "layers": 1, **settings})
    batch = examples(nlp.vocab, 16)
    nlp.initialize(lambda: batch)
    optimizer = registry.optimizers.get("spacy-denkd.AdamW.v1")(0.003)
    losses = [nlp.update(batch, sgd=optimizer)["denkd_masked_words"] for _ in range(30)]
    nlp.to_disk(folder)
    return losses


def tagger_weights(encoder, **settings):
    nlp = blank_pipeline()
    teacher = nlp.add_pipe("denkd_teacher", config={"model": model_config(encoder, "Teacher")})
    teacher.initialize(lambda: examples(nlp.vocab, 4), **settings)
    return teacher.model.get_ref("tok2vec").shims[0].module.state_dict()


def test_the_loss_is_that_of_transformers_among_the_pieces_in_use(masked):
    from transformers import AutoModelForMaskedLM

    encoder, _, head, mask = load_masked(str(masked))
    ids, text = torch.tensor([2, 3, mask, 20, 30]), torch.tensor([0, 3, 2, 1])
    batch = pack([text.numpy()], [torch.tensor([2]).numpy()], torch.device("cpu"))
    exact = torch.autocast("cpu", enabled=False)
    ours = MaskedPieces.of(encoder, head, ids, 1)(batch, torch.tensor([4]), exact)
    theirs = AutoModelForMaskedLM.from_pretrained(masked)(ids[text][None]).logits[0, 2, ids]
    assert ours.item() == pytest.approx(-theirs.log_softmax(dim=0)[4].item(), abs=1e-4)


def test_a_tagger_takes_the_pieces_and_the_frozen_layer_that_learnt(masked, tmp_path):
    losses = learnt(masked, tmp_path, known_below=0)
    assert sum(losses[-10:]) < 0.95 * sum(losses[:10])
    before, after = tagger_weights(masked), tagger_weights(masked, lower_layers_from=tmp_path)
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {name[:8] for name in changed} == {"pieces.w", "layers.0"}
    rows = (before["pieces.weight"] != after["pieces.weight"]).any(dim=1)
    assert 10 < rows.sum() < len(rows) / 2


def test_another_encoder_is_refused(masked, encoder, tmp_path):
    learnt(masked, tmp_path, known_below=0)
    with pytest.raises(DenkdError, match="not that encoder's"):
        tagger_weights(encoder, lower_layers_from=tmp_path)


def test_an_encoder_stays_if_it_knows_the_language_or_has_no_head(
    masked, encoder, tmp_path, capsys
):
    for name, cause in ((masked, "knows this language"), (encoder, "has no head")):
        assert not any(learnt(name, tmp_path / cause, known_below=100))
        assert cause in " ".join(capsys.readouterr().out.split())
        before, after = (
            tagger_weights(name),
            tagger_weights(name, lower_layers_from=tmp_path / cause),
        )
        assert all(torch.equal(before[key], after[key]) for key in before)
        assert spacy.load(tmp_path / cause)("Lima").text == "Lima"
