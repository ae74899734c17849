"""The patterns of spaCy's `EntityRuler`, as JSON Lines."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.util import filter_spans

from ..errors import DenkdError
from .jsons import parse_json
from .lines import Line, peek, read_lines
from .locations import open_files
from .names import MAX_NAMES, name_doc, spelt
from .reading import Reading, Tally

_EXAMPLE = '{"label": "DATE", "pattern": [{"SHAPE": "dddd"}]}'


class Patterns:
    def __init__(
        self, inputs: Sequence[str], nlp: Language, reading: Reading, spellings: dict[str, str]
    ) -> None:
        self._nlp, self._phrases = nlp, list[Doc]()
        self._matcher = Matcher(nlp.vocab, validate=True)
        self._firsts: dict[str, Line] = {}  # for each label
        for name in inputs:
            tally = Tally()
            for file in open_files(name, [], "train", tally, any_suffix=True):
                head, lines = peek(read_lines(file.name, file.stream, reading.encoding_of(name)))
                for line, row in parse_json(head, lines) if head else ():
                    row = {key.strip().lower(): value for key, value in row.items()}
                    if not (_is_label(row.get("label")) and row.get("pattern")):
                        raise line.fault(f"a row needs a label and a pattern, as in {_EXAMPLE}")
                    tally.read["pattern(s)"] += 1
                    if tally.read.total() > MAX_NAMES:
                        raise line.fault(f"a file may have {MAX_NAMES:,} patterns. Keep fewer.")
                    if label := reading.labels(row["label"].strip()):
                        self._add(line, spelt(label, spellings), row["pattern"])
            if not tally.read:
                raise DenkdError(f"{name} has no pattern. Write rows such as {_EXAMPLE}")
            tally.say(name)

    def names_in(self, text: Iterable[Doc]) -> list[Doc]:
        """The phrases, and the distinct matches of the others. Each doc is one entity."""
        found: dict[tuple[str, str], Doc] = {}
        for doc in text if len(self._matcher) else ():
            for span in filter_spans(self._matcher(doc, as_spans=True)):
                if len(span) and (span.text, span.label_) not in found:
                    spaces = [*(bool(token.whitespace_) for token in span[:-1]), False]
                    name = Doc(doc.vocab, words=[token.text for token in span], spaces=spaces)
                    found[span.text, span.label_] = name_doc(name, span.label_)
        names = [*self._phrases, *found.values()]
        for label in self._firsts.keys() - {name[0].ent_type_ for name in names}:
            raise self._firsts[label].fault(
                f"no pattern for {label} matches the text. Loosen them, or add --ignore {label}."
            )
        return names

    def _add(self, line: Line, label: str, pattern: Any) -> None:
        self._firsts.setdefault(label, line)
        if isinstance(pattern, str) and pattern.strip():
            self._phrases.append(name_doc(self._nlp.make_doc(" ".join(pattern.split())), label))
            return
        try:
            self._matcher.add(label, [pattern])
            (trial := Matcher(self._nlp.vocab)).add(label, [pattern])
            trial(self._nlp.make_doc("a"))
        except Exception as error:  # those of spaCy's schema, of its attributes and of `re`
            cause = " ".join(str(error).split())[:200]
            raise line.fault(
                f"spaCy's Matcher cannot use this pattern: {cause} The text has only words and "
                f"their spelling, with no lemma or part of speech. An example is {_EXAMPLE}"
            ) from error


def _is_label(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value.strip(". "))
