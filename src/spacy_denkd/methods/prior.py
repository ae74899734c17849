"""A prior that needs no labels: what fills the target text does not begin a name.

Adaptation sharpens whatever the teacher leans towards. One such word, tipped the wrong
way, spoils every sentence that holds it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile

import numpy as np
from spacy.tokens import Doc, Token
from spacy.training import Example
from spacy.util import registry
from torch import Tensor

from ..errors import check_range
from ..models.taggers import Tagger, check_own_tok2vec, heads_of, resize, snapshot
from ..nn.losses import tagging_loss
from ..pipeline.base import TaggerPipe, tag_scores
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import is_raw, word_mask
from ..text.tags import BEGINS, Floats, marginals

# In a small corpus, a name reaches any share by chance.
_MIN_SENTENCES = 20
# A marker's place gives it away, so it needs only this part of a frequent word's share.
_MARKER_PART = 0.25
_MARKER_STRAYS = 0.05  # its uses elsewhere, for each sentence that it opens
_MARKER_LETTERS = 16
_NAME_STRAYS = 0.05  # sentences that have it in lower case, for each one that it opens
_ARTICLE_LETTERS = 4

Words = tuple[str, ...]


@registry.misc("spacy-denkd.prior.v1")
def create_prior_v1(frequent_share: float = 0.1) -> Loss:
    check_range("frequent_share", frequent_share, 0, 1)
    return Prior(frequent_share)


class Prior:
    """Cross-entropy on raw text, towards `prior_targets`."""

    def __init__(self, share: float) -> None:
        self.share = share
        # The model as it was before it met raw text. Targets that moved with it would drift.
        self._anchor: Tagger | None = None
        self._names: set[Words] = set()  # they are the user's, so they are never saved

    def initialize(self, component: TaggerPipe, examples: Callable[[], Iterable[Example]]) -> None:
        target = [example.predicted for example in examples() if is_raw(example)]
        frequent = frequent_words(target, self.share)
        component.cfg["frequent_words"] = sorted(frequent)
        component.cfg["markers"] = sorted(map(list, find_markers(target, self.share)))
        self._names = {x for x in name_openings(target) if x[0] in frequent}
        self._anchor = None

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        if not batch.raw_words.any():
            return None
        model, found = batch.component.model, batch.component.cfg
        if self._anchor is None:
            check_own_tok2vec(model, "The prior", "prior_weight = 0")
            self._anchor = snapshot(model)
        resize(self._anchor, heads_of(model).tags)
        frequent = set(found.get("frequent_words", ()))
        markers = set(map(tuple, found.get("markers", ())))
        unadapted = partial(tag_scores, self._anchor)
        targets = prior_targets(batch.raw_docs, unadapted, frequent, markers, self._names)
        logits = outputs["logits"][batch.raw_words]
        return tagging_loss(logits, logits.new_tensor(targets))


def frequent_words(docs: Sequence[Doc], share: float) -> frozenset[str]:
    """The words found in more than `share` of the docs, each of which is a sentence.

    One that opens many sentences with a capital, and is hardly ever in lower case, may be a name.
    Those have to be different sentences: a line that is repeated whole is boilerplate.
    """
    counts = Counter(word for doc in docs for word in {t.text for t in doc if _counts(t)})
    opened = Counter({doc.text: doc[0].text for doc in docs if len(doc)}.values())

    def may_be_a_name(word: str) -> bool:
        keeps_its_capital = word.istitle() and counts[word.lower()] <= _NAME_STRAYS * counts[word]
        return keeps_its_capital and opened[word] > _MIN_SENTENCES

    enough = max(share * len(docs), _MIN_SENTENCES)
    return frozenset(x for x, count in counts.items() if count > enough and not may_be_a_name(x))


def find_markers(docs: Sequence[Doc], share: float) -> frozenset[Words]:
    """What opens many docs and is found nowhere else in them, such as a wiki's REDIRECT."""
    opened = Counter(opening for doc in docs for opening in _openings(doc))
    enough = max(_MARKER_PART * share * len(docs), _MIN_SENTENCES)
    rest = "".join(_delimited([token.text for token in doc[1:]]) for doc in docs)
    return frozenset(
        opening
        for opening, count in opened.items()
        if count > enough
        and not "".join(opening).istitle()  # as the first word of a name is
        and rest.count(_delimited(opening)) <= _MARKER_STRAYS * count
    )


def name_openings(docs: Sequence[Doc]) -> set[Words]:
    """Two capitalised words, such as El Salvador, that open one doc and are inside another."""
    inside = {pair for doc in docs for token in doc[1:-1] if (pair := _capitalised_pair(token))}
    return {pair for doc in docs if len(doc) > 1 and (pair := _capitalised_pair(doc[0])) in inside}


def prior_targets(
    docs: Sequence[Doc],
    score: Callable[[Sequence[Doc]], Floats],
    frequent: Collection[str],
    markers: Collection[Words],
    names: Collection[Words] = (),
) -> Floats:
    """A teacher's tag probabilities under the prior, (words of all docs, tags).

    They count only the legal sequences in which no frequent word or marker begins a
    name. One that opens a sentence is also hidden from the teacher: left in, it makes
    the words after it look less like a name.

    A short word is exempt where it has a capital inside a sentence, or opens one of the `names`.
    """

    def is_barred(token: Token) -> bool:
        is_name = _is_article(token) if token.i else tuple(x.text for x in token.doc[:2]) in names
        return token.text in frequent and not is_name

    hides = [_hidden_length(doc, is_barred, markers) for doc in docs]
    seen = score([d[n:].as_doc() if n else d for d, n in zip(docs, hides, strict=True)])
    sizes = np.array([len(doc) for doc in docs])
    shown = np.concatenate([np.arange(size) >= n for size, n in zip(sizes, hides, strict=True)])
    scores = np.zeros((len(shown), seen.shape[1]))
    scores[shown] = seen
    is_frequent = np.array([is_barred(token) for doc in docs for token in doc])
    scores[is_frequent | ~shown, BEGINS] = -np.inf
    # A blank token is left out of the sequence, as it is in decoding.
    words = word_mask(docs)
    lengths = np.bincount(np.repeat(np.arange(len(docs)), sizes)[words])
    return marginals(scores[words], lengths.tolist())


def _hidden_length(doc: Doc, is_barred: Callable[[Token], bool], markers: Collection[Words]) -> int:
    lengths = (len(x) for x in _openings(doc) if x in markers or is_barred(doc[0]))
    return max(lengths, default=0)


def _openings(doc: Doc) -> Iterator[Words]:
    """The first word or, in text that is cut into characters, each word that it may be."""
    words = [token.text for token in doc[:-1][:_MARKER_LETTERS]]
    letters = tuple(takewhile(lambda word: len(word) == 1 and word.isalpha(), words))
    yield from (letters[:end] for end in range(2, len(letters) + 1))
    if words and not letters:
        yield (words[0],)


def _capitalised_pair(token: Token) -> Words:
    after = token.nbor().text
    return (token.text, after) if _is_article(token) and after.istitle() else ()


def _is_article(token: Token) -> bool:
    """Whether it looks like one that is part of a name."""
    return len(token) <= _ARTICLE_LETTERS and token.text.istitle()


def _delimited(words: Sequence[str]) -> str:
    return "\0" + "\0".join(words) + "\0"


def _counts(token: Token) -> bool:
    # A lone letter or digit may be part of a word, in text that is cut into characters.
    if len(token) == 1 and token.text.isalnum():
        return False
    # A capital that the start of the sentence does not explain marks a common name.
    return token.i == 0 or not token.text[0].isupper()
