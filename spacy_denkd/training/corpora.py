import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch, registry

from ..errors import DenkdError, check_range
from ..formats.docbin import read_docbin, without_annotation
from ..pipeline.targets import is_raw, set_soft_labels
from .spelling import capitalised_labels, mended
from .store import MEAN, VARIANCE, check_reading, read_soft_labels

Corpus = Callable[[Language], Iterable[Example]]


@registry.readers("spacy-denkd.AdaptationCorpus.v1")
def create_adaptation_corpus_v1(source: Corpus, target: Path | None) -> Corpus:
    """The examples of `source`, and the docs in `target` with any annotation taken off."""

    def read(nlp: Language) -> Iterator[Example]:
        docs = read_docbin(Path(target), nlp.vocab) if target else ()
        raw = (Example(without_annotation(doc), without_annotation(doc)) for doc in docs)
        return chain(source(nlp), raw)

    return read


@registry.readers("spacy-denkd.SoftLabelCorpus.v1")
def create_soft_label_corpus_v1(
    path: Path | None, targets: str = MEAN, uncertainty: str = VARIANCE, mend: bool = False
) -> Corpus:
    """The output of `denkd label`. Other `targets` and `uncertainty` give the ablations."""
    check_reading(targets, uncertainty)

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise DenkdError('The corpus has no "path". Set labels in [paths], or --paths.labels.')
        labels = partial(
            read_soft_labels, Path(path), nlp.vocab, targets=targets, uncertainty=uncertainty
        )
        capitalised = capitalised_labels(labels()) if mend else set()
        for doc, soft in labels():
            set_soft_labels(doc, mended(doc, soft, capitalised) if mend else soft)
            yield Example(without_annotation(doc), doc)

    return read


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
