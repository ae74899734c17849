"""The texts that every entrant gets."""

from collections.abc import Iterable
from itertools import islice
from operator import truediv
from pathlib import Path
from statistics import median
from typing import NamedTuple

from spacy.tokens import Doc

from spacy_denkd.formats import read_docs
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.batching import by_size

LATENCY_SENTENCES = 20


class Work(NamedTuple):
    texts: list[str]
    words: int  # counted once, so that no entrant's tokenizer moves its score


def read_work(short: Path, prose: Path, words: int) -> tuple[dict[str, Work], list[Doc]]:
    """Three kinds of text with about so many words each, and the prose sentences."""

    def start_of(path: Path) -> list[Doc]:
        return next(by_size(read_docs(path, blank_pipeline(), tags=False), len, words))

    def work(groups: Iterable[list[Doc]]) -> Work:
        groups = list(groups)
        texts = [" ".join(doc.text.strip() for doc in group) for group in groups]
        return Work(texts, sum(len(doc) for group in groups for doc in group))

    sentences = start_of(prose)
    half = len(sentences) // 2
    return {
        "short": work([doc] for doc in start_of(short)),
        "prose": work([doc] for doc in sentences),
        "long": work([sentences[:half], sentences[half:]]),
        "single": work([doc] for doc in islice(sentences, LATENCY_SENTENCES)),
    }, sentences


def summary(speeds: list[float], peer: list[float]) -> dict[str, float]:
    return {
        "median": round(median(speeds)),
        "lowest": round(min(speeds)),
        "highest": round(max(speeds)),
        # Round by round, because a machine's own speed drifts.
        "ratio": round(median(map(truediv, speeds, peer)), 2),
    }
