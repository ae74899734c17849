import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Any, NamedTuple

import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from torch import Tensor

from ..corpora.store import PLAIN, SAMPLED, Shard, pack_arrays, read_meta, write_soft_labels
from ..defaults import DEFAULT_SAMPLES
from ..errors import DenkdError, check_range
from ..formats.docbin import read_docbin
from ..models.devices import batch_size
from ..models.sampling import sample
from ..models.taggers import heads_of, predict_outputs
from ..nn.losses import discrepancy, soft_labels
from ..pipeline.base import TaggerPipe, find_component
from ..pipeline.objectives import reads_layers
from ..support.batching import Mapper, by_size
from ..support.files import replacing
from ..support.fingerprints import distinct, fingerprint
from ..support.progress import progress_bar
from ..text.tags import Floats
from .base import Stage, kinds, models_and_text, models_of
from .votes import votes

_SHARD_WORDS = 2000


@kinds.register("spacy-denkd.label.v1")
def create_label_v1(
    models: list[str],
    text: str | list[str],
    samples: int | None = None,
    weigh: bool = False,
    title: str = "Label the target",
) -> "LabellingStage":
    if not isinstance(models, list) or not models:
        raise DenkdError('models must be a list of stages, such as ["adapt"].')
    if samples is not None:
        check_range("samples", samples, 0, 1000)
    inputs = models_and_text(models, text)
    return LabellingStage(title, inputs, samples, weigh and len(models) > 1)


@dataclass(eq=False)
class LabellingStage(Stage):
    suffix = ".zip"
    samples: int | None = None  # in place of the run's
    weigh: bool = False  # the models by their votes, and not equally
    arrays: set[str] = field(default_factory=set)  # that later stages read

    @property
    def sentences(self) -> int | None:
        return getattr(self.needs["text"], "sentences", None)

    def settings(self) -> dict[str, Any]:
        is_sampled = not self.arrays or not SAMPLED.isdisjoint(self.arrays)
        samples = self.options.samples if self.samples is None else self.samples
        return {
            "samples": samples if is_sampled else min(1, samples),
            "seed": self.options.seed,
            "plain": self.options.plain or not PLAIN.isdisjoint(self.arrays),
        } | ({"weigh": True} if self.weigh else {})

    def stored_key(self) -> str | None:
        return read_meta(self.output)["key"]

    def run(self) -> None:
        models = [spacy.load(need.output) for need in models_of(self)]
        docs: Iterable[Doc] = read_docbin(self.needs["text"].output, models[0].vocab)
        settings = self.settings()
        if settings.pop("weigh", False):
            docs = list(docs)
            settings["shares"] = votes(models, docs).round(3).tolist()
        label(models, docs, self.output, key=self.key, **settings)


class _Spooled(NamedTuple):
    number: int
    start: int
    length: int
    docs: int
    words: int
    result: Path

    def text(self, spool: IO[bytes]) -> bytes:
        spool.seek(self.start)
        return spool.read(self.length)


def label(
    models: Sequence[Language],
    docs: Iterable[Doc],
    output: Path,
    *,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    plain: bool = False,
    shares: Sequence[float] = (),
    mapper: Mapper | None = None,
    key: str | None = None,
) -> dict[str, Any]:
    """Write the models' Monte-Carlo soft labels for each distinct doc. Returns the file's meta.

    With no `samples`, they come from one pass without dropout. `shares` weigh the models.
    `plain` adds that pass's arrays, which only baselines and ablations read. Finished shards
    wait in a folder beside `output`, where a call that follows an interrupted one finds them.
    """
    check_range("samples", samples, 0, 1000)
    taggers = [find_component(nlp, TaggerPipe) for nlp in models]
    if len({tagger.labels for tagger in taggers}) > 1:
        raise DenkdError("Models that label together need the same labels. Give them one source.")
    finished = output.with_name(f".{output.name}-shards")
    # Whatever trains a tagger changes its heads, which are far smaller than its encoder.
    heads = [heads_of(tagger.model).to_bytes() for tagger in taggers]
    shims = [shim for tagger in taggers for node in tagger.model.walk() for shim in node.shims]
    settings = [repr(getattr(shim, "settings", "")) for shim in shims]
    recipe = fingerprint(*heads, settings, samples, seed, plain, *shares)

    # The text is read to its end first, for its faults and its size, but not into memory.
    with TemporaryFile() as spool:
        shards = []
        words = batch_size(_SHARD_WORDS, heads_of(taggers[0].model).device)
        for i, part in enumerate(by_size(distinct(docs), len, words)):
            text = DocBin(["ORTH"], docs=part).to_bytes()
            sizes = (spool.tell(), spool.write(text), len(part), sum(map(len, part)))
            shards.append(_Spooled(i, *sizes, finished / fingerprint(recipe, i, text)))
        if not shards:
            raise DenkdError("There is no text to label.")
        due, start = [shard for shard in shards if not shard.result.exists()], monotonic()
        jobs = ((shard.text(spool), (seed + shard.number) % 2**32) for shard in due)
        label_shard = partial(_label_shard, samples=samples, plain=plain, shares=shares)
        if mapper:
            results = mapper(lambda nlp, job: label_shard([nlp], job), jobs)
        else:
            results = (label_shard(models, job) for job in jobs)
        with progress_bar("Labelling", sum(shard.words for shard in due), "words") as bar:
            for shard, arrays in zip(due, results, strict=True):
                with replacing(shard.result) as temporary:
                    temporary.write_bytes(arrays)
                bar.update(shard.words)
        whole: Iterator[Shard] = (
            Shard(x.docs, x.text(spool), x.result.read_bytes()) for x in shards
        )
        more = {"samples": samples, "seconds": round(monotonic() - start, 1), "key": key}
        meta = write_soft_labels(output, whole, taggers[0].labels, **more)
    shutil.rmtree(finished)
    return meta


def label_arrays(
    taggers: Sequence[TaggerPipe],
    docs: list[Doc],
    *,
    samples: int,
    seed: int,
    plain: bool,
    shares: Sequence[float] = (),
) -> dict[str, Floats]:
    """What students learn from, for the words of all the docs."""
    reads_ordinary = plain or not samples or any(map(_losses_with_arrays, taggers))
    ordinary = [_ordinary_pass(tagger, docs) for tagger in taggers if reads_ordinary]
    sampled = (sample(tagger.model, docs, passes=samples, seed=seed) for tagger in taggers)
    passes = list(sampled) if samples else [probabilities for probabilities, _ in ordinary]
    # The variance is a sum over the passes, and more models should not make a word weigh less.
    by_model = torch.tensor(list(shares) or [1 / len(taggers)] * len(taggers))
    weights = by_model.repeat_interleave(torch.tensor([x.shape[1] for x in passes]))
    mean, variance = soft_labels(torch.cat(passes, dim=1), weights)
    arrays = {"probabilities": mean, "variance": variance}
    if ordinary:
        by_tagger, (first, *others) = zip(*ordinary, strict=True)
        if plain:
            heads = torch.cat(by_tagger, dim=1)
            arrays["one_pass"], arrays["one_head"] = heads.mean(dim=1), heads[:, 0]
            arrays["discrepancy"] = discrepancy(heads[:, 0], heads[:, -1])
        for name, array in first.items():
            alike = [x[name] for x in others if name in x and x[name].shape == array.shape]
            arrays[name] = torch.stack([array, *alike]).mean(dim=0)
    return {name: tensor.numpy() for name, tensor in arrays.items()}


def _losses_with_arrays(tagger: TaggerPipe) -> list[Any]:
    return [loss for _, loss in tagger.objectives.values() if hasattr(loss, "arrays")]


@torch.no_grad()
def _ordinary_pass(tagger: TaggerPipe, docs: list[Doc]) -> tuple[Tensor, dict[str, Tensor]]:
    """Without dropout: its tag probabilities, (words, heads, tags), and its losses' arrays."""
    losses = _losses_with_arrays(tagger)
    layers = bool(losses) and reads_layers(tagger.objectives)
    outputs = predict_outputs(tagger.model, docs, layers=layers)
    arrays = {name: x.cpu() for loss in losses for name, x in loss.arrays(outputs).items()}
    return outputs["logits"].softmax(dim=-1).cpu(), arrays


def _label_shard(models: Sequence[Language], job: tuple[bytes, int], **settings: Any) -> bytes:
    text, seed = job
    taggers = [find_component(nlp, TaggerPipe) for nlp in models]
    docs = list(DocBin().from_bytes(text).get_docs(models[0].vocab))
    return pack_arrays(label_arrays(taggers, docs, seed=seed, **settings))
