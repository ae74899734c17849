"""A program that tags a file of JSON Lines, in one of the ways that spaCy offers."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.util import minibatch


def in_threads(nlp: Language, texts: Iterable[str]) -> Iterable[object]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda some: deque(nlp.pipe(some), 0), minibatch(texts, 5)))


WAYS: dict[str, Callable[[Language, Iterable[str]], Iterable[object]]] = {
    "nlp.pipe": Language.pipe,
    "nlp(text)": map,
    "nlp.pipe in two threads": in_threads,
    "nlp.pipe with n_process=2": lambda nlp, texts: nlp.pipe(texts, n_process=2, batch_size=5),
    "spacy.load": lambda nlp, _: [nlp("Lima")],
}

if __name__ == "__main__":
    way, model, path = sys.argv[1:]
    rows: Any = srsly.read_jsonl(path)
    deque(WAYS[way](spacy.load(model), (row["text"] for row in rows)), 0)
