import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

from spacy.training import Example
from spacy.util import minibatch, registry

from ..errors import DenkdError, check_range
from ..pipeline.targets import is_raw


@registry.batchers("spacy-denkd.paired_batches.v1")
def create_paired_batches_v1(
    source_size: int, target_size: int
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Batches with so many annotated and so many raw examples.

    An epoch is one pass over the annotated ones. The raw ones go round at their own pace.
    """
    check_range("source_size", source_size, 1)
    check_range("target_size", target_size, 0)
    return partial(_paired_batches, source_size=source_size, target_size=target_size)


def _paired_batches(
    examples: Iterable[Example], *, source_size: int, target_size: int
) -> Iterator[list[Example]]:
    source: list[Example] = []
    target: list[Example] = []
    for example in examples:
        (target if is_raw(example) else source).append(example)
    if not source or (target_size and not target):
        raise DenkdError(
            f"Adaptation needs annotated and raw text, but got {len(source)} annotated "
            f"and {len(target)} raw docs. Check paths.train and paths.target."
        )
    endless = chain.from_iterable(iter(lambda: random.sample(target, len(target)), None))
    for batch in minibatch(source, size=source_size):
        yield [*batch, *islice(endless, min(target_size, len(target)))]
