from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from spacy.language import Language

T = TypeVar("T")
Array = TypeVar("Array", bound=Any)
# Applies a function of a pipeline and an item to each item, and keeps their order.
Mapper = Callable[[Callable[[Language, Any], Any], Iterable[Any]], Iterator[Any]]


def by_size(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Batches whose sizes add up to at most `limit`. A larger item goes alone.

    spaCy's `minibatch_by_words` would change the order of the items.
    """
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + size(item) > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def by_doc(array: Array, docs: Iterable[Sized]) -> list[Array]:
    """Each doc's rows, of an array that has one for each token of them all."""
    return [array[start:end] for start, end in pairwise(accumulate(map(len, docs), initial=0))]
