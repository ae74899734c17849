"""The sentences most worth a person's time: rich in names, readable and unlike each other."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.records import Record
from ..formats.sentences import raw_sentences
from ..pipeline.recogniser import Recogniser
from ..pipeline.tagging import find_component
from ..support.fingerprints import fingerprint
from ..text.words import has_running
from .rows import Tagged
from .tagging import batches

MIN_WORDS, MAX_WORDS = 4, 60
# So many candidates are kept for each sentence that is wanted, whatever the length of the text.
_CANDIDATES = 20
# A word's doubt counts for this much less each time that a chosen sentence has it.
_REPEAT = 0.25
_DOUBTFUL = 0.02

# Gives each doc with the entities to show, and how much each of its words is worth a look.
Judge = Callable[[list[Doc]], Iterable[tuple[Doc, Sequence[float]]]]


class _Candidate(NamedTuple):
    worth: float
    key: str
    doubts: dict[str, float]  # by word, already divided by the sentence's cost
    tagged: Tagged


def key_of(text: str) -> str:
    """The same for a sentence however it is tokenised."""
    return fingerprint("".join(text.casefold().split()))


def sentence_keys(records: Iterable[Record], nlp: Language) -> set[str]:
    return {
        key_of(text)
        for record in records
        for text in (record.text, *(doc.text for doc in raw_sentences(record, nlp)))
    }


def pick(
    nlp: Language,
    records: Iterable[Record],
    count: int,
    excluded: Collection[str] = (),
    judge: Judge | None = None,
) -> tuple[list[Tagged], Counter[str]]:
    """The best first, and how many sentences were seen and why some could not be chosen."""
    judge = judge or partial(_by_doubt, nlp)
    kept: list[_Candidate] = []
    keys: set[str] = set()
    seen: Counter[str] = Counter()
    for batch in batches(records):
        with nlp.memory_zone():  # or the vocabulary would keep every word of the text
            eligible = [
                (doc, record)
                for record in batch
                for doc in raw_sentences(record, nlp)
                if _is_eligible(doc, excluded, seen)
            ]
            judged = judge([doc for doc, _ in eligible])
            for (_, record), (doc, values) in zip(eligible, judged, strict=True):
                if (key := key_of(doc.text)) not in keys:
                    doubts = _doubts(doc, values)
                    keys.add(key)
                    tagged = Tagged.of(record, doc, nlp)
                    heapq.heappush(kept, _Candidate(sum(doubts.values()), key, doubts, tagged))
                if len(kept) > _CANDIDATES * count:
                    keys.remove(heapq.heappop(kept).key)
    return list(_unlike(_by_reach(kept), count)), seen


def _by_doubt(nlp: Language, docs: list[Doc]) -> Iterator[tuple[Doc, Sequence[float]]]:
    """A model that has seen no label in the language is often sure of a wrong name.

    So each name that it finds counts as wholly in doubt, and any other word by its uncertainty.
    """
    name = f"{find_component(nlp, Recogniser).extension_prefix}uncertainty"
    for doc in nlp.pipe(docs):
        yield doc, [1 if token.ent_type else token._.get(name) for token in doc]


def _is_eligible(doc: Doc, excluded: Collection[str], seen: Counter[str]) -> bool:
    # In a script without spaces, and in Korean, a token is a character and about half of a word.
    words = sum(0.5 if len(t) < 4 and has_running(t.text) else 1 for t in doc if not t.is_punct)
    if key_of(doc.text) in excluded:
        verdict = "excluded"
    else:
        verdict = "eligible" if MIN_WORDS <= words <= MAX_WORDS else "unreadable"
    seen[verdict] += 1
    return verdict == "eligible"


def _doubts(doc: Doc, values: Sequence[float]) -> dict[str, float]:
    """A long sentence holds more doubt, and takes longer to label."""
    doubts: dict[str, float] = {}
    for token, value in zip(doc, values, strict=True):
        doubt = value / len(doc) ** 0.5
        doubts[token.lower_] = max(doubt, doubts.get(token.lower_, 0))
    return doubts


def _by_reach(candidates: list[_Candidate]) -> list[_Candidate]:
    """Settling a word that is doubtful in many sentences helps in all of them."""
    reach = Counter(word for x in candidates for word, y in x.doubts.items() if y > _DOUBTFUL)
    weighed = []
    for candidate in candidates:
        doubts = {word: x * max(1, reach[word]) ** 0.5 for word, x in candidate.doubts.items()}
        weighed.append(candidate._replace(worth=sum(doubts.values()), doubts=doubts))
    return weighed


def _unlike(candidates: list[_Candidate], count: int) -> Iterator[Tagged]:
    """Greedily, each for the doubt that those before it leave. That can only fall."""
    covered: Counter[str] = Counter()
    queue = [(-x.worth, i) for i, x in enumerate(candidates)]
    heapq.heapify(queue)
    while queue and count:
        _, i = heapq.heappop(queue)
        doubts = candidates[i].doubts
        worth = sum(doubt * _REPEAT ** covered[word] for word, doubt in doubts.items())
        if queue and worth < -queue[0][0]:
            heapq.heappush(queue, (-worth, i))
        else:
            covered.update(doubts.keys())
            count -= 1
            yield candidates[i].tagged
