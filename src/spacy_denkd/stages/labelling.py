import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.vocab import Vocab

from ..corpora.store import (
    PLAIN,
    SAMPLED,
    Labelled,
    in_shards,
    read_meta,
    read_soft_labels,
    write_soft_labels,
)
from ..errors import DenkdError, check_range
from ..formats.docbin import read_docbin
from ..methods.pooling import pooled
from ..support.fingerprints import fingerprint
from .base import Options, Stage, Stored, joined_corpus, kinds
from .soft_labels import label


@kinds.register("spacy-denkd.label.v1")
def create_label_v1(
    models: list[str],
    text: str | list[str],
    samples: int | None = None,
    shares: list[float] | None = None,
    decides: dict[str, list[str]] | None = None,
    title: str = "Label the target",
) -> "LabellingStage":
    if not isinstance(models, list):
        raise DenkdError('models must be a list of stages, such as ["adapt"].')
    if samples is not None:
        check_range("samples", samples, 0, 1000)
    if shares is not None and (len(shares) != len(models) or min(shares, default=1) <= 0):
        raise DenkdError("shares must have a number above 0 for each of the models.")
    voices = [*(None for _ in models), *(decides or {}).values()]
    voters = [*models, *(decides or {})]
    inputs = {f"model {i}": name for i, name in enumerate(voters)}
    weights = [*(shares or [1] * len(models)), *[1] * len(decides or {})]
    inputs["text"] = str(joined_corpus(text))
    return LabellingStage(title, inputs, samples, weights, voices)


@dataclass(eq=False)
class LabellingStage(Stage):
    """A model may also be a stage that has labelled the same text already."""

    suffix = ".zip"
    samples: int | None  # in place of the run's
    shares: Sequence[float]
    voices: Sequence[Sequence[str] | None]  # the labels that a model alone decides, if any
    arrays: set[str] = field(default_factory=set)  # that later stages read

    @property
    def sentences(self) -> int | None:
        return getattr(self.needs["text"], "sentences", None)

    @property
    def models(self) -> list[Stage | Stored]:
        return [need for part, need in self.needs.items() if part != "text"]

    @property
    def passes(self) -> dict[str, Any]:
        is_sampled = not self.arrays or not SAMPLED.isdisjoint(self.arrays)
        samples = self.options.samples if self.samples is None else self.samples
        return {
            "samples": samples if is_sampled else min(1, samples),
            "seed": self.options.seed,
            "plain": self.options.plain or not PLAIN.isdisjoint(self.arrays),
        }

    def bind(self, needs: Mapping[str, Stage | Stored], options: Options) -> None:
        if not self.shares:  # only now, because an option may bring the first of them
            raise DenkdError(f'"{self.title}" has no model. List stages in its models.')
        super().bind(needs, options)

    def settings(self) -> dict[str, Any]:
        return self.passes | ({"votes": [self.shares, self.voices]} if self.shares[1:] else {})

    def stored_key(self) -> str | None:
        return read_meta(self.output)["key"]

    def vote_of(self, model: Stage | Stored) -> Path:
        """Each model's own labels are kept, so a further voter costs only its own."""
        if model.output.suffix == self.suffix:
            return model.output
        if not self.shares[1:]:
            return self.output
        key = fingerprint(model.key, self.needs["text"].key, self.passes)
        return self.output.with_name("votes") / f"{key}{self.suffix}"

    def run(self) -> None:
        paths = list(map(self.vote_of, self.models))
        for model, path in zip(self.models, paths, strict=True):
            if path == self.output or not path.exists():
                nlp = spacy.load(model.output)
                docs = read_docbin(self.needs["text"].output, nlp.vocab)
                label(nlp, docs, path, key=self.key, **self.passes)
                del nlp, docs
                gc.collect()
        if paths != [self.output]:
            self._pool(paths)

    def _pool(self, paths: Sequence[Path]) -> None:
        samples = self.passes["samples"]
        known = [read_meta(path)["labels"] for path in paths]
        labels = list(dict.fromkeys(label for own in known for label in own))
        decided = {label for voice in self.voices for label in voice or ()}
        speaks = [
            [
                label in own and (label in voice if voice else label not in decided)
                for label in labels
            ]
            for own, voice in zip(known, self.voices, strict=True)
        ]
        shares = np.array(speaks) * np.array(self.shares)[:, None]
        # Our own teachers come last in the panel.
        panel = [own for own, voice in zip(known, self.voices, strict=True) if not voice]
        added = decided | set(labels).difference(*panel[-1:])
        vocab = Vocab()

        def pool(votes: Sequence[Labelled]) -> Labelled:
            soft = [x for _, x in votes]
            return votes[0][0], pooled(soft, shares, labels, 2 * max(1, samples), added)

        streams = [read_soft_labels(path, vocab) for path in paths]
        whole = map(pool, zip(*streams, strict=True))
        write_soft_labels(self.output, in_shards(whole), labels, samples=samples, key=self.key)
