"""One model's soft labels for a text of any size."""

import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Any, NamedTuple

import torch
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..corpora.store import SHARD_WORDS, Shard, pack_arrays, write_soft_labels
from ..defaults import DEFAULT_SAMPLES
from ..errors import DenkdError, check_range
from ..models.devices import batch_size
from ..models.sampling import sample
from ..models.taggers import heads_of, predict_outputs
from ..nn.losses import discrepancy, soft_labels
from ..pipeline.base import TaggerPipe
from ..pipeline.objectives import reads_layers
from ..pipeline.tagging import find_component
from ..support.batching import Mapper, by_size
from ..support.files import replacing
from ..support.fingerprints import distinct, fingerprint
from ..support.progress import progress_bar
from ..text.tags import Floats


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
    nlp: Language,
    docs: Iterable[Doc],
    output: Path,
    *,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    plain: bool = False,
    mapper: Mapper | None = None,
    key: str | None = None,
) -> dict[str, Any]:
    """Write the model's Monte-Carlo soft labels for each distinct doc. Returns the file's meta.

    With no `samples`, they come from one pass without dropout.
    `plain` adds that pass's arrays, which only baselines and ablations read. Finished shards
    wait in a folder beside `output`, where a call that follows an interrupted one finds them.
    """
    check_range("samples", samples, 0, 1000)
    tagger = find_component(nlp, TaggerPipe)
    finished = output.with_name(f".{output.name}-shards")
    # Whatever trains a tagger changes its heads, which are far smaller than its encoder.
    heads = heads_of(tagger.model)
    shims = [shim for node in tagger.model.walk() for shim in node.shims]
    settings = [repr(getattr(shim, "settings", "")) for shim in shims]
    recipe = fingerprint(heads.to_bytes(), settings, samples, seed, plain)

    # The text is read to its end first, for its faults and its size, but not into memory.
    with TemporaryFile() as spool:
        shards = []
        words = batch_size(SHARD_WORDS, heads.device)
        for i, part in enumerate(by_size(distinct(docs), len, words)):
            text = DocBin(["ORTH"], docs=part).to_bytes()
            sizes = (spool.tell(), spool.write(text), len(part), sum(map(len, part)))
            shards.append(_Spooled(i, *sizes, finished / fingerprint(recipe, i, text)))
        if not shards:
            raise DenkdError("There is no text to label.")
        due, start = [shard for shard in shards if not shard.result.exists()], monotonic()
        jobs = ((shard.text(spool), (seed + shard.number) % 2**32) for shard in due)
        label_shard = partial(_label_shard, samples=samples, plain=plain)
        results = mapper(label_shard, jobs) if mapper else map(partial(label_shard, nlp), jobs)
        with progress_bar("Labelling", sum(shard.words for shard in due), "words") as bar:
            for shard, arrays in zip(due, results, strict=True):
                with replacing(shard.result) as temporary:
                    temporary.write_bytes(arrays)
                bar.update(shard.words)
        whole: Iterator[Shard] = (
            Shard(x.docs, x.text(spool), x.result.read_bytes()) for x in shards
        )
        more = {"samples": samples, "seconds": round(monotonic() - start, 1), "key": key}
        meta = write_soft_labels(output, whole, tagger.labels, **more)
    shutil.rmtree(finished)
    return meta


@torch.no_grad()
def label_arrays(
    tagger: TaggerPipe, docs: list[Doc], *, samples: int, seed: int, plain: bool
) -> dict[str, Floats]:
    """What students learn from, for the words of all the docs."""
    losses: list[Any] = [loss for _, loss in tagger.objectives.values() if hasattr(loss, "arrays")]
    arrays = {}
    if plain or not samples or losses:  # the pass without dropout
        layers = bool(losses) and reads_layers(tagger.objectives)
        outputs = predict_outputs(tagger.model, docs, layers=layers)
        arrays = {name: x for loss in losses for name, x in loss.arrays(outputs).items()}
        heads = outputs["logits"].softmax(dim=-1)
    if plain:
        arrays["one_pass"], arrays["one_head"] = heads.mean(dim=1), heads[:, 0]
        arrays["discrepancy"] = discrepancy(heads[:, 0], heads[:, -1])
    passes = sample(tagger.model, docs, passes=samples, seed=seed) if samples else heads
    arrays["probabilities"], arrays["variance"] = soft_labels(passes)
    return {name: tensor.cpu().numpy() for name, tensor in arrays.items()}


def _label_shard(nlp: Language, job: tuple[bytes, int], **settings: Any) -> bytes:
    text, seed = job
    with nlp.memory_zone():
        docs = list(DocBin().from_bytes(text).get_docs(nlp.vocab))
        tagger = find_component(nlp, TaggerPipe)
        return pack_arrays(label_arrays(tagger, docs, seed=seed, **settings))
