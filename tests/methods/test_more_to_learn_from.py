import numpy as np
import pytest
from spacy.tokens import Doc
from spacy.util import registry

from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.tags import tag_names

VOCAB = blank_pipeline().vocab


def labelled(text, sure=1.0, labels=("LOC", "PER")):
    words, tags = zip(*(x.split("/") for x in text.split()), strict=True)
    names = tag_names(labels)
    chosen = np.eye(len(names))[[names.index(tag) for tag in tags]]
    soft = SoftLabels(labels, chosen * sure + (1 - sure) / len(names), np.full(len(words), 0.1))
    return Doc(VOCAB, words=words), soft


def written(corpus):
    return [
        " ".join(
            f"{token}/{tag_names(soft.labels)[row.argmax()]}"
            for token, row in zip(doc, soft.probabilities, strict=True)
        )
        for doc, soft in corpus
    ]


@pytest.fixture
def add_source(tmp_path):
    whole = Doc(VOCAB, words=["Ana", "Ruiz", "in", "Lima"], ents=["B-PER", "I-PER", "O", "B-LOC"])
    partial = Doc(VOCAB, words=["Luis", "Quito"], ents=["B-PER", None])
    write_docbin(tmp_path / "source.spacy", [whole, partial, whole, whole])
    return registry.misc.get("spacy-denkd.add_source.v1")(tmp_path / "source.spacy", ratio=2)


def test_the_source_joins_as_certain_labels_without_its_partly_annotated_docs(add_source):
    _, *added = add_source([labelled("en/O Cusco/B-LOC")])
    assert written(added) == ["Ana/B-PER Ruiz/I-PER in/O Lima/B-LOC"] * 2
    assert added[0][1].probabilities.max(axis=1).tolist() == [1] * 4
    assert not added[0][1].variance.any()


def test_a_source_does_not_teach_that_a_label_which_it_lacks_is_o(add_source, capsys):
    assert len(add_source([labelled("hoy/B-DATE", labels=("LOC", "PER", "DATE"))])) == 1
    assert "leaves out the source" in capsys.readouterr().out


@pytest.mark.usefixtures("add_source")
def test_a_large_text_gets_no_more_than_the_most(tmp_path):
    corpus = [labelled("en/O Cusco/B-LOC")] * 10
    source = registry.misc.get("spacy-denkd.add_source.v1")(tmp_path / "source.spacy", most=2)
    assert len(source(corpus)) == 12
    assert len(registry.misc.get("spacy-denkd.swap_names.v1")(most=3)(corpus)) == 13


def test_a_student_without_a_source_says_so(capsys):
    corpus = [labelled("en/O Cusco/B-LOC")]
    assert written(registry.misc.get("spacy-denkd.add_source.v1")(None)(corpus)) == written(corpus)
    assert "paths.source is not set" in capsys.readouterr().out


def test_sure_names_change_places_within_their_label():
    corpus = [labelled("en/O Cusco/B-LOC ./O"), labelled("a/O La/B-LOC Paz/I-LOC")]
    corpus += [labelled("Luis/B-PER vino/O"), labelled("ve/O Mal/B-LOC", sure=0.5)]
    made = written(registry.misc.get("spacy-denkd.swap_names.v1")(copies=40)(corpus))
    assert len(made) == 4 + 3 * 40
    new = {"en/O La/B-LOC Paz/I-LOC ./O", "a/O Cusco/B-LOC"}
    assert set(made) == {*written(corpus), *new}
