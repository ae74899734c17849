import numpy as np
import pytest
from spacy.tokens import Doc, DocBin
from spacy.util import registry
from spacy.vocab import Vocab

from spacy_denkd.corpora.store import Shard, pack_arrays, write_soft_labels
from spacy_denkd.pipeline.targets import SoftLabels, get_soft_labels
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.text.tags import tag_names

LABELS = ["DRUG", "ORG"]
TAGS = tag_names(LABELS)
USUAL = ["Acme/B-ORG sells/O aspirin/B-DRUG"] * 20


@pytest.fixture
def read(tmp_path):
    """From `word/TAG word/TAG+word/TAG`, where + is no space, the last line's soft labels."""

    def read(lines, mend=False):
        docs, tags = [], []
        for line in lines:
            parts = [x.split("/") for x in line.replace("+", "+ ").split()]
            spaces = [not tag.endswith("+") for _, tag in parts]
            docs.append(Doc(Vocab(), words=[word for word, _ in parts], spaces=spaces))
            tags += [TAGS.index(tag.rstrip("+")) for _, tag in parts]
        probabilities = np.eye(len(TAGS), dtype="f")[tags] * 0.75 + 0.05
        arrays = {"probabilities": probabilities, "variance": np.full(len(tags), 0.5, dtype="f")}
        shard = Shard(len(docs), DocBin(docs=docs).to_bytes(), pack_arrays(arrays))
        write_soft_labels(tmp_path / "labels.zip", [shard], LABELS, samples=1, seconds=0)
        create = registry.readers.get("spacy-denkd.SoftLabelCorpus.v1")
        steps = {"mend": mend and registry.misc.get("spacy-denkd.mend.v1")()}
        *_, last = create(tmp_path / "labels.zip", steps)(blank_pipeline())
        return get_soft_labels(last.reference)

    return read


def tags_of(soft):
    return " ".join(TAGS[i] for i in soft.probabilities.argmax(axis=1))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("o/B-ORG velho/I-ORG Banco/I-ORG de/I-ORG Faro/I-ORG", "O O B-ORG I-ORG I-ORG"),
        ("o/B-ORG banco/I-ORG", "O O"),
        ("eBay/B-ORG 3M/B-ORG", "B-ORG B-ORG"),
        ("ácido/B-DRUG X/I-DRUG", "B-DRUG I-DRUG"),
        ("北/B-ORG+京/B-ORG+大/B-ORG+学/I-ORG", "B-ORG I-ORG I-ORG I-ORG"),
        ("北/B-ORG+京/I-ORG+人/B-DRUG+参/I-DRUG", "B-ORG I-ORG B-DRUG I-DRUG"),
        ("中/B-ORG+国/O+X/B-ORG", "O O B-ORG"),
        ("Acme/B-ORG+,/O+Beta/B-ORG", "B-ORG O B-ORG"),
    ],
)
def test_labels_are_mended_where_they_defy_the_spelling(read, line, expected):
    assert tags_of(read([*USUAL, line], mend=True)) == expected


def test_only_the_changed_words_become_certain(read):
    soft = read([*USUAL, "o/B-ORG Banco/I-ORG Azul/I-ORG"], mend=True)
    assert soft.probabilities.max(axis=1) == pytest.approx([1, 1, 0.8])
    assert soft.variance.tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("name", ["acme", "भारत"])
def test_a_text_whose_names_have_no_capitals_keeps_its_lower_case_names(read, name):
    lines = [f"{name}/B-ORG"] * 20 + ["Acme/B-ORG", "beta/B-ORG"]
    assert tags_of(read(lines, mend=True)) == "B-ORG"


def test_a_config_without_the_setting_gets_the_teachers_own_labels(read):
    assert tags_of(read([*USUAL, "o/B-ORG Banco/I-ORG"])) == "B-ORG I-ORG"


def test_the_second_version_also_trims_the_end_and_drops_common_words():
    def mended(line):
        corpus, vocab = [], blank_pipeline().vocab
        # Most of these "entities" are in lower case, but the teacher is not sure of those.
        guesses = [("a/O bank/B-ORG or/O group/B-ORG", 0.5)] * 30
        for text, sure in [*((x, 0.9) for x in USUAL), *guesses, (line, 0.7)]:
            words, tags = zip(*(x.split("/") for x in text.split()), strict=True)
            chosen = np.eye(len(TAGS))[[TAGS.index(tag) for tag in tags]]
            soft = SoftLabels(LABELS, chosen * sure + (1 - sure) / 5, np.zeros(len(words)))
            corpus.append((Doc(vocab, words=words), soft))
        return tags_of(registry.misc.get("spacy-denkd.mend.v2")()(corpus)[-1][1])

    assert mended("the/B-ORG Acme/I-ORG said/I-ORG") == "O B-ORG O"
    assert mended("Bank/B-ORG Group/I-ORG fell/O") == "O O O"
    assert mended("Bank/B-ORG of/I-ORG Lima/I-ORG") == "B-ORG I-ORG I-ORG"
    assert mended("takes/O aspirin/B-DRUG") == "O B-DRUG"
