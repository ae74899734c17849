"""Which encoders get a teacher for a text, and how far each is trusted, with no label of it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from spacy.tokens import Doc

from ..corpora.described import Corpora
from ..defaults import KNOWN_BELOW
from ..nn.pretrained import load_masked, load_tokenizer
from ..pipeline.masked_words import first_loss
from ..support.fingerprints import docs_fingerprint, files_fingerprint, fingerprint, public_name
from ..text.pieces import Piecer
from .checks import TOO_MANY_UNKNOWN, unknown_words
from .inputs import Files

_SHARPNESS = 1.5  # a loss that is lower by 0.46 doubles a vote
_LEAST_SHARE = 0.15


@dataclass(frozen=True)
class Fluency:
    """How an encoder reads one language."""

    unknown: float  # the share of the words
    loss: float | None  # on hidden pieces, if it has a head for them

    @property
    def is_blind(self) -> bool:
        return self.unknown > TOO_MANY_UNKNOWN

    @property
    def is_foreign(self) -> bool:
        return (self.loss or 0) >= KNOWN_BELOW


@dataclass
class Ballot:
    student: str  # its encoder
    shares: dict[str, list[float]]  # for each language, each teacher's. With 0 it is not trained.
    foreign: list[str] = field(default_factory=list)  # the languages that `student` must learn
    known: dict[str, set[str]] = field(default_factory=dict)  # the languages of each candidate
    said: list[str] = field(default_factory=list)


def fluencies(
    encoders: Sequence[str], corpora: Corpora, work: Path, files: Files
) -> dict[str, dict[str, Fluency]]:
    """By language and encoder. They are kept, so that another machine goes on with the same."""
    path = work / "encoders.json"
    kept: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
    texts: dict[str, Sequence[Doc]] = {x: corpora[f"target@{x}"] for x in corpora.languages}
    found: dict[str, dict[str, Fluency]] = {lang: {} for lang in texts}
    for name in dict.fromkeys(encoders):
        keys = {x: fingerprint(files_fingerprint(name), docs_fingerprint(texts[x])) for x in texts}
        if due := [lang for lang, key in keys.items() if key not in kept]:
            loaded = load_masked(name)
            piecer = Piecer(loaded[1] if loaded else load_tokenizer(name))
            for lang in due:
                loss = first_loss(loaded, texts[lang]) if loaded else None
                kept[keys[lang]] = [unknown_words(piecer, texts[lang])[0], loss]
        for lang, key in keys.items():
            found[lang][name] = Fluency(*kept[key])
    files[path] = json.dumps(kept).encode()
    return found


def vote(
    read: Mapping[str, Mapping[str, Fluency]],
    candidates: Sequence[str],
    teachers: Sequence[str],
    *,
    fixed: Collection[int],
    most: int,
) -> Ballot:
    """`candidates` may be the student's encoder. The `fixed` teachers cannot learn a language."""

    def fault(name: str) -> tuple[int, float]:
        own = [by_encoder[name] for by_encoder in read.values()]
        return sum(x.is_blind for x in own), sum(x.loss or 0 for x in own) * is_measured

    is_measured = all(x[name].loss is not None for x in read.values() for name in candidates)
    student = min(candidates, key=fault)
    ballot = Ballot(student, {}, [lang for lang in read if read[lang][student].is_foreign])
    ballot.known = {x: {lang for lang in read if not read[lang][x].is_foreign} for x in candidates}
    for lang, by_encoder in read.items():
        own = [by_encoder[name] for name in teachers]
        shares = ballot.shares[lang] = _shares(own, fixed, most)
        for name, fluency, share in zip(teachers, own, shares, strict=True):
            how = f"guesses hidden words of {lang} with a loss of {fluency.loss}"
            if fluency.is_blind or fluency.loss is None:
                how = f"cannot read {fluency.unknown:.0%} of the words of {lang}"
            result = f"its teacher has {share:.0%} of the vote" if share else "it gets no teacher"
            ballot.said += [f"{public_name(name)} {how}, so {result}."] * (len(teachers) > 1)
    if candidates[1:]:
        ballot.said.append(f"The student is built on {public_name(student)}, which reads best.")
    return ballot


def _shares(own: Sequence[Fluency], fixed: Collection[int], most: int) -> list[float]:
    if not own:
        return []
    is_able = np.array(
        [not (x.is_blind or (i in fixed and x.is_foreign)) for i, x in enumerate(own)]
    )
    is_able |= not is_able.any()
    is_measured = all(x.loss is not None for x, able in zip(own, is_able, strict=True) if able)
    weights = is_able * np.exp([-_SHARPNESS * (x.loss or 0) * is_measured for x in own])
    weights[weights < _LEAST_SHARE / (1 - _LEAST_SHARE) * weights.max()] = 0
    weights[np.argsort(-weights, kind="stable")[most or len(own) :]] = 0
    return (weights / weights.sum()).round(2).tolist()
