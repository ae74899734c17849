"""What a user says about the inputs, and what a reader says back."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from ..defaults import FORMATS
from ..errors import DenkdError, check_choice
from .labels import Relabelling
from .lines import Line

Several = str | Sequence[str] | None


@dataclass(frozen=True)
class Reading:
    """How to read a command's inputs. The key "" holds the setting of all the others."""

    encodings: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)
    text_columns: Sequence[str] = ()
    join_lines: bool = False
    labels: Relabelling = field(default_factory=Relabelling)

    @classmethod
    def of(
        cls,
        inputs: Iterable[object],
        encoding: Several = None,
        input_format: Several = None,
        text_column: Several = None,
        join_lines: bool = False,
        map: Several | Mapping[str, str] = None,
        ignore: Several = None,
    ) -> "Reading":
        """From the options as they are typed."""
        names = [str(name) for name in inputs if name]
        encodings = _by_input("--encoding", listed(encoding), names)
        formats = _by_input("--input-format", listed(input_format), names)
        for name in encodings.values():
            try:
                "a".encode(name)  # rot13 and its like are codecs, and no encodings
            except LookupError as error:
                raise DenkdError(f'"{name}" is not an encoding. Try utf-8 or latin-1.') from error
        for name in formats.values():
            check_choice("--input-format", name, tuple(sorted(FORMATS)))
        pairs = [f"{a}={b}" for a, b in map.items()] if isinstance(map, Mapping) else listed(map)
        labels = Relabelling.of(pairs, listed(ignore))
        return cls(encodings, formats, listed(text_column), join_lines, labels)

    def encoding_of(self, name: str) -> str:
        return self.encodings.get(name) or self.encodings.get("", "utf-8")


def listed(value: Several) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _by_input(option: str, values: Sequence[str], inputs: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        name, _, setting = value.rpartition("=")
        meant = [x for x in inputs if Path(x) == Path(name)] if name else [""]
        if not meant:
            raise DenkdError(f"{option} names {name}, and the inputs are: {', '.join(inputs)}.")
        if found.get(meant[0], setting.lower()) != setting.lower():
            raise DenkdError(f"{option} is given twice. Name each input: {option} FILE={setting}")
        found |= dict.fromkeys(meant, setting.lower())
    return found


@dataclass
class Tally:
    """What was read of one input, and all that was left out or guessed on the way."""

    read: Counter[str] = field(default_factory=Counter)  # by what a record is
    remarks: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, Line | str] = field(default_factory=dict)

    def remark(self, what: str, where: Line | str = "", count: int = 1) -> None:
        """`what` has {} in the place of the count."""
        self.remarks[what] += count
        self.firsts.setdefault(what, where)

    def sentences(self, name: str) -> list[str]:
        said = []
        for what, count in self.remarks.items():
            where = self.firsts[what]
            if isinstance(where, Line):
                own = "" if where.file == name else f"{where.file}, "
                where = f"{own}{where.unit} {where.number}"
            first = f" ({'first: ' if count > 1 else ''}{where})" if where else ""
            said.append(f"{what.replace('{}', f'{count:,}', 1)}{first}.")
        return said

    def say(self, name: str) -> None:
        counts = " and ".join(f"{count:,} {unit}" for unit, count in self.read.items())
        sentences = self.sentences(name) or ["Nothing was left out."]
        tqdm.write(f"{name}: read {counts}. {' '.join(sentences)}", file=sys.stderr)


@dataclass(frozen=True)
class Request:
    """What every reader is given."""

    nlp: Language
    tags: bool  # without them, a row's annotation is not looked at
    text_columns: Sequence[str] = ()
    tally: Tally = field(default_factory=Tally)
    labels: Relabelling = field(default_factory=Relabelling)
