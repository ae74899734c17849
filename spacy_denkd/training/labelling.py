from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..batching import by_size
from ..errors import DenkdError, check_range
from ..models.sampling import sample
from ..nn.losses import soft_labels
from ..pipeline.targets import SoftLabels
from ..pipeline.teacher import Teacher
from ..progress import progress_bar
from .store import write_soft_labels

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
    """Write Monte-Carlo soft labels for each distinct doc. Returns the file's meta."""
    check_range("samples", samples, 1, 1000)
    distinct = {doc.to_array("ORTH").tobytes(): doc for doc in docs if len(doc)}.values()
    if not distinct:
        raise DenkdError("There is no text to label.")

    def shards() -> Iterator[tuple[list[Doc], SoftLabels]]:
        with progress_bar("Labelling", sum(map(len, distinct)), "words") as bar:
            for i, shard in enumerate(by_size(distinct, len, _SHARD_WORDS)):
                passes = sample(teacher.model, shard, passes=samples, seed=(seed + i) % 2**32)
                mean, variance = soft_labels(passes)
                yield shard, SoftLabels(teacher.labels, mean.numpy(), variance.numpy())
                bar.update(len(mean))

    return write_soft_labels(output, shards(), samples=samples)
