import numpy as np
import pytest
import spacy
from helpers import example, save_encoder
from spacy.util import registry

from spacy_denkd import DenkdError
from spacy_denkd.models.piece_vectors import piece_tables

ARCHITECTURE = "spacy-denkd.PieceCNN.v1"
NLP, build = spacy.blank("xx"), registry.architectures.get(ARCHITECTURE)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert"])
@pytest.mark.parametrize("dims", [8, 40])  # the encoder has 32
def test_a_word_is_its_first_piece_and_the_mean_of_all(kind, dims, tmp_path):
    model = build(str(save_encoder(tmp_path, kind)), dims).initialize(X=[NLP("a")])
    docs = [*NLP.pipe(["qxz qzx xqz q", "", "\n"])]
    qxz, qzx, xqz, q, blank = piece_tables(model)[0].vectors(docs).reshape(5, 2, dims)
    assert np.allclose(qxz, qzx)
    assert np.array_equal([qxz[0], q[1]], [q[0], q[0]])
    assert not np.allclose(qxz[0], xqz[0])
    assert not np.allclose(qxz[1], q[1])
    assert not blank.any()
    assert [x.shape for x in model.predict(docs)] == [(4, 96), (0, 96), (1, 96)]


def test_it_reads_the_vectors_and_loads_without_its_encoder(encoder):
    docs = [NLP("we met Zanzibar")]
    model, copy = build(str(encoder)).initialize(X=docs), build("nowhere")
    with pytest.raises(DenkdError, match="initialize"):
        piece_tables(copy)[0].vectors(docs)
    assert np.array_equal(*copy.from_bytes(model.to_bytes()).predict(docs), *model.predict(docs))
    piece_tables(model)[0].table *= 0
    assert not np.allclose(*copy.predict(docs), *model.predict(docs))


def test_a_student_keeps_the_pieces_of_its_own_alphabet(encoder):
    tok2vec = {"@architectures": ARCHITECTURE, "name": str(encoder)}
    nlp = spacy.blank("xx")
    ner = nlp.add_pipe("denkd_ner", config={"model": {"tok2vec": tok2vec}})
    nlp.initialize(lambda: [example(nlp.vocab, ["mai", "L"], ["O", "B-LOC"])])
    pieces = piece_tables(ner.model)[0].piecer.pieces
    assert (len(pieces("Lima")), len(pieces("Oslo"))) == (1, 4)
