import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from helpers import ents, gold_docs

ODD = [
    "",
    " ",
    "\n\n\t",
    "\u200b\ufeff\xad",
    "\ufffd\x00",
    "x" * 50_000,
    "!" * 50_000,
    "👩‍👩‍👧 🇵🇪",
    "Ine\u0301s \u0301",
    "[SEP] [CLS] [PAD]",
    "مرحبا \u202b עולם",
]


@pytest.mark.parametrize("odd", ODD, ids=lambda text: ascii(text[:8]))
def test_odd_text_gets_values_and_spoils_nothing_around_it(nlp, odd):
    for text in (odd, f"we met Ana Ruiz in {odd} and left Oslo"):
        doc = nlp(text)
        assert doc.text == text
        assert all(0 <= token._.uncertainty <= 1 for token in doc)
        assert 0 <= doc._.uncertainty <= 1
        assert all(entity.text == entity.text.strip() for entity in doc.ents)
    assert ents(doc)[0] == ("Ana Ruiz", "PER")
    assert ents(doc)[-1] == ("Oslo", "LOC")


def test_a_batch_of_only_empty_texts_works(nlp):
    assert [doc.ents for doc in nlp.pipe(["", ""])] == [(), ()]


def test_a_texts_entities_do_not_depend_on_its_neighbours(nlp):
    texts = [doc.text + " Unknown Words" for doc in gold_docs(nlp.vocab, 30)] + ODD
    texts.insert(3, " ".join(texts[:30]))
    for together, text in zip(nlp.pipe(texts), texts, strict=True):
        alone = nlp(text)
        assert ents(together) == ents(alone)
        expected = pytest.approx([token._.uncertainty for token in alone], abs=1e-4)
        assert [token._.uncertainty for token in together] == expected


def test_threads_that_share_a_pipeline_get_the_same_values(nlp):
    def values(_):
        return tuple(token._.uncertainty for token in nlp("we met Zanzibar in Lima"))

    with ThreadPoolExecutor(4) as pool:
        found = np.array(list(pool.map(values, range(200))))
    assert np.abs(found - values(None)).max() < 1e-5


def test_entity_across_a_window_edge_stays_whole(run):
    windows = {"window": 12, "overlap": 5}
    nlp = spacy.load(run.student, config={"components": {"ner": {"model": {"tok2vec": windows}}}})
    # Seven words to a round, so the names fall on every position of a window.
    doc = nlp("Santa Clara Dos left Cabo Verde . " * 500)
    assert ents(doc) == [("Santa Clara Dos", "SHIP"), ("Cabo Verde", "LOC")] * 500


def test_a_text_of_the_greatest_length_is_tagged_to_its_end(nlp):
    text = (f"we met today , {'and' * 20} " * 60_000)[: nlp.max_length - 5] + " Lima"
    last = nlp(text).ents[-1]
    assert (last.text, last.end_char) == ("Lima", nlp.max_length)


def test_memory_levels_off_on_a_stream(nlp):
    def stream(count):
        for _ in nlp.pipe(f"we met Ana Ruiz in Lima {i % 50}" for i in range(count)):
            pass
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm = stream(300)
        assert stream(1500) - warm < 100_000
    finally:
        tracemalloc.stop()
