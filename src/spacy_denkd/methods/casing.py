"""Text as people type it: in lower case, in capitals, or as a headline."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..errors import check_range
from ..formats.docbin import without_annotation

_CASES: Sequence[Callable[[str], str]] = (
    str.lower,
    str.upper,
    lambda x: x[:1].upper() + x[1:],
    str,
)


@registry.augmenters("spacy-denkd.recase.v1")
def create_recase_v1(
    lower: float, upper: float, title: float
) -> Callable[[Language, Example], Iterator[Example]]:
    """Write these shares of the gold sentences in another case."""
    recased = _recasing(lower, upper, title)

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        reference = recased(example.reference)
        yield Example(without_annotation(reference, nlp.vocab), reference)

    return augment


@registry.misc("spacy-denkd.recase_labelled.v1")
def create_recase_labelled_v1(lower: float, upper: float, title: float) -> LabelStep:
    """The same for a student. The labels stay those that the teacher gave the clean text."""
    recased = _recasing(lower, upper, title)

    def step(corpus: list[Labelled]) -> list[Labelled]:
        return [(recased(doc), soft) for doc, soft in corpus]

    return step


def _recasing(*shares: float) -> Callable[[Doc], Doc]:
    check_range("The smallest of lower, upper and title", min(shares), 0)
    check_range("The sum of lower, upper and title", sum(shares), 0, 1)

    def recased(doc: Doc) -> Doc:
        [case] = random.choices(_CASES, cum_weights=[*accumulate(shares), 1])
        words, spaces = [case(t.text) for t in doc], [bool(t.whitespace_) for t in doc]
        new = Doc(doc.vocab, words=words, spaces=spaces)
        kept: Any = ["ENT_IOB", "ENT_TYPE", "ENT_ID"]
        return new.from_array(kept, doc.to_array(kept))  # type: ignore[arg-type]

    return recased
