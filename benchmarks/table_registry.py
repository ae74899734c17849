"""What every table in docs/ is made with: its name, and the files in results/."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import srsly

RESULTS = Path(__file__).parent.parent / "results"

Rows = Iterable[Sequence[object]]
TABLES: dict[str, Callable[[], Rows]] = {}


def table(function: Callable[[], Rows]) -> Callable[[], Rows]:
    TABLES[function.__name__] = function
    return function


def result(name: str) -> Any:
    return srsly.read_json(RESULTS / f"{name}.json")


def f1(scores: Mapping[str, float]) -> str:
    return f"{100 * scores['ents_f']:.2f}"
