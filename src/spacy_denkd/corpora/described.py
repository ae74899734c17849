"""A run's corpora: what the method says of each, and their docs once they are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spacy.tokens import Doc

from ..pipeline.sentences import Sentences
from ..support.fingerprints import fingerprint

# The corpora with a part of their own. Any other is a source, or raw text.
SPECIAL = ("dev", "gold", "most_gold", "names", "model_labelled", "more_target")
_PROSE_SHARE = 0.05
_GOLD_PARTS = 5  # one of them measures what the others gain
_MIN_GOLD_TO_MEASURE = 25


@dataclass(frozen=True)
class Corpus:
    """What a method says of one."""

    inputs: Sequence[str] = ()
    lang: str | None = None  # it picks the part of a data set
    most: int = 0  # sentences
    more: int = 0  # "more_target" is a sample of so many times `most`
    as_given: bool = False
    counts_as: int | None = None  # so many sentences at most, where steps follow the size
    is_raw: bool = False  # its labels are never read


@dataclass
class Corpora:
    """The docs of each corpus, by its name."""

    described: Mapping[str, Corpus]
    docs: dict[str, list[Doc]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    splitter: Sentences = field(default_factory=Sentences)  # it has learnt from the target
    languages: list[str] = field(default_factory=list)
    # The part of a raw corpus in one language, such as "target@es".
    parts: dict[str, list[Doc]] = field(default_factory=dict)
    # The labels that "source", "gold", "names", "model_labelled" and each outside model know.
    knows: dict[str, set[str]] = field(default_factory=dict)
    credits: list[str] = field(default_factory=list)  # the inputs that taught labels

    def __getitem__(self, name: str) -> list[Doc]:
        known = self.docs | self.parts
        return [doc for part in name.split("+") for doc in known.get(part, ())]

    @property
    def labels(self) -> set[str]:
        return {label for own in self.knows.values() for label in own}

    def raw_in(self, lang: str) -> list[Doc]:
        return self["+".join(f"{name}@{lang}" for name in self.described)]

    @property
    def sources(self) -> list[str]:
        return [x for x in self.docs if x not in SPECIAL and not self.described[x].is_raw]

    @property
    def labelled(self) -> list[Doc]:
        return self["+".join(self.sources)]

    @property
    def raw(self) -> list[Doc]:
        return self["+".join(name for name, x in self.described.items() if x.is_raw)]

    @property
    def is_prose(self) -> bool:
        """Running text has sentences without a name, and a list of titles has next to none."""
        return sum(not doc.ents for doc in self.labelled) > _PROSE_SHARE * len(self.labelled)

    def gold_part(self, *, held_out: bool) -> list[Doc]:
        """A sentence's text decides its part, so it stays there when more gold is added."""
        gold = self["gold"]
        is_held = [int(fingerprint(doc.text), 16) % _GOLD_PARTS == 0 for doc in gold]
        can_measure = len(gold) >= _MIN_GOLD_TO_MEASURE and not all(is_held)
        return [x for x, y in zip(gold, is_held, strict=True) if (y and can_measure) == held_out]


def recut_notes(count: int, name: str) -> list[str]:
    """Gold takes all of the pipeline's cuts, and other files those in a script without spaces."""
    return [f"In {count:,} text(s) of {name}, cut words further, as the pipeline will."][:count]
