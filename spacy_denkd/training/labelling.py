import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..batching import by_size
from ..cluster import Mapper, local_mapper
from ..errors import DenkdError, check_range
from ..files import replacing
from ..models.sampling import sample, without_dropout
from ..models.taggers import heads_of
from ..nn.losses import discrepancy, soft_labels
from ..pipeline.base import find_component
from ..pipeline.teacher import Teacher
from ..progress import progress_bar
from ..tags import Floats
from .fingerprints import distinct, fingerprint
from .store import Shard, pack_arrays, write_soft_labels

DEFAULT_SAMPLES = 5
_SHARD_WORDS = 2000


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
) -> dict[str, Any]:
    """Write the teacher's Monte-Carlo soft labels for each distinct doc. Returns the file's meta.

    `plain` adds a pass without dropout, which only baselines and ablations read. Finished shards
    wait in a folder beside `output`, where a call that follows an interrupted one finds them.
    """
    check_range("samples", samples, 1, 1000)
    teacher = find_component(nlp, Teacher)
    finished = output.with_name(f".{output.name}-shards")
    # Whatever trains a teacher changes its heads, which are far smaller than its encoder.
    settings = [repr(getattr(x, "settings", "")) for n in teacher.model.walk() for x in n.shims]
    recipe = fingerprint(heads_of(teacher.model).to_bytes(), settings, samples, seed, plain)

    # The text is read to its end first, for its faults and its size, but not into memory.
    with TemporaryFile() as spool:
        shards = []
        for i, part in enumerate(by_size(distinct(docs), len, _SHARD_WORDS)):
            text = DocBin(["ORTH"], docs=part).to_bytes()
            sizes = (spool.tell(), spool.write(text), len(part), sum(map(len, part)))
            shards.append(_Spooled(i, *sizes, finished / fingerprint(recipe, i, text)))
        if not shards:
            raise DenkdError("There is no text to label.")
        due, start = [shard for shard in shards if not shard.result.exists()], monotonic()
        jobs = ((shard.text(spool), (seed + shard.number) % 2**32) for shard in due)
        label_shard = partial(_label_shard, samples=samples, plain=plain)
        results = (mapper or local_mapper(nlp))(label_shard, jobs)
        with progress_bar("Labelling", sum(shard.words for shard in due), "words") as bar:
            for shard, arrays in zip(due, results, strict=True):
                with replacing(shard.result) as temporary:
                    temporary.write_bytes(arrays)
                bar.update(shard.words)
        whole: Iterator[Shard] = (
            Shard(x.docs, x.text(spool), x.result.read_bytes()) for x in shards
        )
        seconds = round(monotonic() - start, 1)
        meta = write_soft_labels(output, whole, teacher.labels, samples=samples, seconds=seconds)
    shutil.rmtree(finished)
    return meta


def label_arrays(
    teacher: Teacher, docs: list[Doc], *, samples: int, seed: int, plain: bool
) -> dict[str, Floats]:
    """What students learn from, for the words of all the docs."""
    mean, variance = soft_labels(sample(teacher.model, docs, passes=samples, seed=seed))
    arrays = {"probabilities": mean, "variance": variance}
    if plain:
        heads = without_dropout(teacher.model, docs)
        arrays["one_pass"], arrays["one_head"] = heads.mean(dim=1), heads[:, 0]
        arrays["discrepancy"] = discrepancy(*heads.unbind(dim=1))
    return {name: tensor.numpy() for name, tensor in arrays.items()}


def _label_shard(nlp: Language, job: tuple[bytes, int], *, samples: int, plain: bool) -> bytes:
    text, seed = job
    teacher = find_component(nlp, Teacher)
    docs = list(DocBin().from_bytes(text).get_docs(nlp.vocab))
    return pack_arrays(label_arrays(teacher, docs, samples=samples, seed=seed, plain=plain))
