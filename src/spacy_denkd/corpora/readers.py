from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import DenkdError
from ..formats.docbin import read_docbin, without_annotation
from ..pipeline.targets import set_soft_labels
from .store import SAMPLED, LabelStep, read_meta, read_soft_labels

Reader = Callable[[Language], Iterable[Example]]


@registry.readers("spacy-denkd.AdaptationCorpus.v1")
def create_adaptation_corpus_v1(source: Reader, target: Path | None) -> Reader:
    """The examples of `source`, and the docs in `target` with any annotation taken off."""

    def read(nlp: Language) -> Iterator[Example]:
        docs = read_docbin(Path(target), nlp.vocab) if target else ()
        raw = (Example(without_annotation(doc), without_annotation(doc)) for doc in docs)
        return chain(source(nlp), raw)

    return read


@registry.readers("spacy-denkd.SoftLabelCorpus.v1")
def create_soft_label_corpus_v1(
    path: Path | list[Path] | None,
    steps: dict[str, Any] | None = None,
    gold: Path | None = None,
    more: Reader | None = None,
    even: bool = False,
) -> Reader:
    """Each output of `denkd label` after `steps`, then the docs in `gold` and the corpus `more`."""
    for name, step in (steps or {}).items():
        if step and not callable(step):
            raise DenkdError(f'The label step "{name}" must be a registered function, or null.')
    paths = path if isinstance(path, list) else [path] if path else []
    given = [step for step in (steps or {}).values() if step]
    return SoftLabelReader(paths, given, gold, more, even)


@dataclass(frozen=True)
class SoftLabelReader:
    paths: list[Path]
    steps: list[LabelStep]
    gold: Path | None = None
    more: Reader | None = None
    even: bool = False  # a small text is repeated, by the root of its shortfall

    @property
    def arrays(self) -> set[str]:
        """The stored arrays that it needs. A step may say what it `reads` and `replaces`."""
        needed = set(SAMPLED)
        for step in reversed(self.steps):
            needed.discard(getattr(step, "replaces", ""))
            needed.update(filter(None, [getattr(step, "reads", None)]))
        return needed

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if not self.paths:
            raise DenkdError('The corpus has no "path". Set labels in [paths], or --paths.labels.')
        sizes = [read_meta(Path(path))["docs"] for path in self.paths]
        # Steps go by what is usual in a text, so each is taken alone.
        for path, size in zip(self.paths, sizes, strict=True):
            corpus = list(read_soft_labels(Path(path), nlp.vocab, self.arrays))
            for step in self.steps:
                corpus = step(corpus)
            for doc, soft in corpus * (round((max(sizes) / size) ** 0.5) if self.even else 1):
                set_soft_labels(doc, soft)
                yield Example(without_annotation(doc), doc)
        for doc in read_docbin(Path(self.gold), nlp.vocab) if self.gold else ():
            yield Example(without_annotation(doc), doc)
        yield from self.more(nlp) if self.more else ()
