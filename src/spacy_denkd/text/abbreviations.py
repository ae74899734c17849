"""A language's abbreviations, learnt from its raw text, after Punkt (Kiss and Strunk 2006).

A word that ends sentences is often followed by a common word with a capital. A title is not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from .splitting import LONGEST_ABBREVIATION, ORDINAL, Splitter
from .words import has_running

_WORDS = regex.compile(r"\w++")
# A word with its stop, and the word after it if the line goes on.
_STOPPED = regex.compile(r"(?<![\w.,'’-])(\w++)\.(?:(?=\s*?$)|(?= [^\w\n]{0,3}(\w++)))", regex.M)
_STARTERS = 300
_MIN_STARTS = 3
# The least of different words after it, the least share of its uses with a stop, and the
# greatest share of starters after it. A title is often written without its stop.
_EVIDENCE = ((3, 0.75, 0.25), (8, 0.2, 0.1))
_LINE_ENDS = 0.02  # a verb that ends each sentence also ends lines, and a title never does
_MIN_NUMBERS = 10


def learn_splitter(texts: Iterable[str], known: Iterable[str] = ()) -> Splitter:
    """It keeps short words with a stop, and words that are often in lower case. So, no names."""
    uses: Counter[str] = Counter()
    after: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        uses.update(_WORDS.findall(text))
        for word, following in _STOPPED.findall(text):
            after[ORDINAL if word.isdecimal() and len(word) <= 2 else word].append(following)
    opened = Counter(x for words in after.values() for x in words if x.istitle())
    capitalised = {word for word in opened if 2 * uses[word.lower()] > uses[word] - opened[word]}
    starters = [
        word.lower()
        for word, count in opened.most_common()
        if word in capitalised and min(count, uses[word.lower()]) >= _MIN_STARTS
    ]

    def starter_share(following: list[str]) -> float:
        return sum(word in capitalised or not word for word in following) / len(following)

    def is_abbreviation(word: str, following: list[str]) -> bool:
        if not word[0].isalpha() or len(word) > LONGEST_ABBREVIATION or has_running(word):
            return False
        return following.count("") <= _LINE_ENDS * len(following) and any(
            len(set(following)) >= least
            and len(following) >= stopped * uses[word]
            and starter_share(following) <= most
            for least, stopped, most in _EVIDENCE
        )

    found = {word for word, following in after.items() if is_abbreviation(word, following)}
    # Nouns after German ordinals have capitals, but are never written without.
    if len(after[ORDINAL]) < _MIN_NUMBERS or starter_share(after[ORDINAL]) < 0.4:
        found.add(ORDINAL)
    return Splitter(
        frozenset(found.union(x for x in known if len(x) > 1)), frozenset(starters[:_STARTERS])
    )
