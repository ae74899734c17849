import pytest
import spacy
import torch
from helpers import ents, python, scripted
from spacy.tokens import Doc, DocBin, Span, Token

from spacy_denkd import DenkdError

TEXT = "we met Ana Ruiz near Zanzibar in Cabo Verde"


@pytest.fixture
def nlp(run):
    return spacy.load(run.student, config={"components.ner.mc_samples": 4})


def values(part):
    tokens = [(token._.uncertainty, token._.mc_variance) for token in part]
    entities = [(entity.text, entity._.confidence) for entity in part.ents]
    assert entities
    assert all(type(value) is float for pair in tokens for value in pair)
    assert all(type(confidence) is float for _, confidence in entities)
    return tokens, entities


def test_values_survive_storage(nlp):
    doc = nlp(TEXT)
    stored = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    [from_docbin] = DocBin().from_bytes(stored).get_docs(nlp.vocab)
    for copy in (from_docbin, Doc(nlp.vocab).from_bytes(doc.to_bytes())):
        assert values(copy) == values(doc)
        assert copy._.uncertainty == doc._.uncertainty


def test_values_survive_slicing(nlp):
    span = nlp(TEXT)[6:]
    sliced = span.as_doc(copy_user_data=True)
    assert values(sliced) == values(span)
    assert sliced._.uncertainty == max(token._.uncertainty for token in span)


def test_values_survive_joining(nlp):
    docs = [nlp("Luis left Oslo"), nlp(TEXT)]
    first, second = map(values, docs)
    assert values(Doc.from_docs(docs)) == (first[0] + second[0], first[1] + second[1])


def test_values_survive_merging_and_splitting(nlp):
    doc = nlp("we met Ana Ruiz in Quito")
    tokens, entities = values(doc)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[4], ["Qui", "to"], heads=[doc[0], doc[0]])
    assert values(doc) == ([tokens[i] for i in (0, 1, 2, 4, 5, 5)], entities)


def test_values_come_back_from_worker_processes_after_torch_started_its_threads(run):
    code = f"""
import spacy, torch
torch.set_num_threads(2)
nlp = spacy.load({str(run.student)!r}, config={{"components.ner.mc_samples": 2}})
texts = [{TEXT!r} * 30, "Luis left Oslo", ""] * 2
torch.ones(2000, 2000).exp().sum()
here = list(nlp.pipe(texts))
for a, b in zip(here, nlp.pipe(texts, n_process=2, batch_size=2), strict=True):
    pairs = [(x._.confidence, y._.confidence) for x, y in zip(a.ents, b.ents, strict=True)]
    pairs += [(x._.uncertainty, y._.uncertainty) for x, y in zip(a, b)]
    pairs += [(x._.mc_variance, y._.mc_variance) for x, y in zip(a, b)]
    print(all(abs(x - y) < 0.05 for x, y in pairs), len(pairs) > 0)
"""
    assert python("-c", code).stdout.splitlines() == ["True True", "True True", "True False"] * 2


def test_dropout_passes_are_seeded_and_leave_all_else_alone(run, nlp):
    state = torch.get_rng_state()
    variances = [token._.mc_variance for token in nlp(TEXT)]
    assert torch.equal(state, torch.get_rng_state())
    assert max(variances) > 0
    assert [t._.mc_variance for t in list(nlp.pipe(["Omar", "", TEXT]))[2]] == variances
    reseeded = spacy.load(
        run.student, config={"components.ner.mc_samples": 4, "components.ner.mc_seed": 1}
    )
    assert [token._.mc_variance for token in reseeded(TEXT)] != variances
    plain = spacy.load(run.student)(TEXT)
    assert {token._.mc_variance for token in plain} == {None}
    assert values(nlp(TEXT))[1] == [(entity.text, entity._.confidence) for entity in plain.ents]


def test_only_predicted_entities_have_a_confidence(nlp):
    doc = nlp("we met Ana Ruiz")
    assert doc[2:4]._.confidence == doc.ents[0]._.confidence
    assert doc[2:3]._.confidence is None
    assert Span(doc, 2, 4, "LOC")._.confidence is None
    assert nlp.make_doc("Lima")._.uncertainty is None


def test_a_prefix_lets_two_components_share_a_pipeline():
    nlp = scripted({"Ana": {"B-PER": 0.8, "O": 0.2}})
    scripted({"Lima": {"B-LOC": 0.7, "O": 0.3}}, nlp=nlp, name="geo", extension_prefix="geo_")
    doc = nlp("Ana in Lima")
    assert ents(doc) == [("Ana", "PER"), ("Lima", "LOC")]
    assert [e._.confidence for e in doc.ents] == [pytest.approx(0.8), None]
    assert [e._.geo_confidence for e in doc.ents] == [None, pytest.approx(0.7)]
    assert (doc._.uncertainty, doc._.geo_uncertainty) == pytest.approx((0.2, 0.3))


def test_somebody_elses_extension_is_not_replaced():
    Token.set_extension("their_uncertainty", getter=len, force=True)
    with pytest.raises(DenkdError, match=r"Token._.their_uncertainty is already.*extension_prefix"):
        scripted({}, extension_prefix="their_")
