import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from spacy.tokens import Doc, DocBin

from ..batching import by_size
from ..errors import DenkdError, check_range
from ..files import replacing
from ..models.sampling import sample
from ..models.taggers import heads_of
from ..nn.losses import soft_labels
from ..pipeline.teacher import Teacher
from ..progress import progress_bar
from .fingerprints import distinct, fingerprint
from .store import Shard, pack_arrays, write_soft_labels

DEFAULT_SAMPLES = 5
_SHARD_WORDS = 2000


def label(
    teacher: Teacher,
    docs: Iterable[Doc],
    output: Path,
    *,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
) -> dict[str, Any]:
    """Write Monte-Carlo soft labels for each distinct doc. Returns the file's meta.

    Finished shards wait in a folder beside `output`, where a call that follows an
    interrupted one finds them.
    """
    check_range("samples", samples, 1, 1000)
    finished = output.with_name(f".{output.name}-shards")
    # Whatever trains a teacher changes its heads, which are far smaller than its encoder.
    settings = [repr(getattr(x, "settings", "")) for n in teacher.model.walk() for x in n.shims]
    recipe = fingerprint(heads_of(teacher.model).to_bytes(), settings, samples, seed)

    def shards(spool: IO[bytes], sizes: list[tuple[int, int, int]]) -> Iterator[Shard]:
        with progress_bar("Labelling", sum(words for *_, words in sizes), "words") as bar:
            for i, (length, count, words) in enumerate(sizes):
                text = spool.read(length)
                path = finished / fingerprint(recipe, i, text)
                if path.exists():
                    bar.total -= words
                else:
                    shard = list(DocBin().from_bytes(text).get_docs(teacher.vocab))
                    passes = sample(teacher.model, shard, passes=samples, seed=(seed + i) % 2**32)
                    mean, variance = soft_labels(passes)
                    with replacing(path) as temporary:
                        temporary.write_bytes(pack_arrays(mean.numpy(), variance.numpy()))
                    bar.update(words)
                yield Shard(count, text, path.read_bytes())

    # The text is read to its end first, for its faults and its size, but not into memory.
    with TemporaryFile() as spool:
        sizes = [
            (spool.write(DocBin(["ORTH"], docs=part).to_bytes()), len(part), sum(map(len, part)))
            for part in by_size(distinct(docs), len, _SHARD_WORDS)
        ]
        if not sizes:
            raise DenkdError("There is no text to label.")
        spool.seek(0)
        meta = write_soft_labels(output, shards(spool, sizes), teacher.labels, samples=samples)
    shutil.rmtree(finished)
    return meta
