"""From what the stages have written so far to the files that users read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import srsly

from ..evaluation.scores import f1
from ..support.files import write_json, write_text
from ..text.tags import Ints
from . import figures
from .statistics import differences
from .tables import papers_f1, write_up

FORMAT_VERSION = 1


class Cell(NamedTuple):
    lang: str
    method: str
    seed: int | None  # without one, it is the look at the method's teacher

    def __str__(self) -> str:
        which = "teacher" if self.seed is None else f"seed {self.seed}"
        return f"{self.lang}, {self.method}, {which}"


def write_results(
    folder: Path,
    settings: Mapping[str, Any],
    files: Mapping[Cell, Path],
    faults: Mapping[Cell, str],
) -> dict[str, Any]:
    """A method's F1 in a language is given once all of its seeds have finished."""
    found: dict[Cell, Any] = {
        x: srsly.read_json(path) for x, path in files.items() if path.exists()
    }
    inspections = {cell.lang: data for cell, data in found.items() if cell.seed is None}
    by_cell = {cell: _counts(data) for cell, data in found.items() if cell.seed is not None}
    counts: dict[str, dict[str, Ints]] = {lang: {} for lang in settings["langs"]}
    for lang, method in dict.fromkeys(cell[:2] for cell in by_cell):
        seeds = [x for cell, x in by_cell.items() if cell[:2] == (lang, method)]
        if len(seeds) == settings["seeds"]:
            counts[lang][method] = np.stack(seeds)
    paper = papers_f1() if settings["split"] == "test" else {}
    results = {
        "format": FORMAT_VERSION,
        "settings": dict(settings),
        "cells": [
            {
                **cell._asdict(),
                "f1": 100 * float(f1(x.sum(axis=0))),
                **found[cell].get("origin", {}),
            }
            for cell, x in by_cell.items()
        ],
        "f1": {
            lang: {method: 100 * float(f1(x.sum(axis=1)).mean()) for method, x in by_method.items()}
            for lang, by_method in counts.items()
        },
        "paper": {lang: paper[lang] for lang in settings["langs"] if lang in paper},
        "differences": differences(counts, settings["methods"]),
        "teachers": {lang: data["uncertainty"] for lang, data in inspections.items()},
        "failures": {str(cell): fault for cell, fault in faults.items()},
    }
    write_json(folder / "results.json", results)
    write_text(folder / "results.md", write_up(results))
    figures.save(figures.f1_by_language(results), folder / "f1.png")
    for name, draw in {"uncertainty": figures.uncertainty, "vectors": figures.word_vectors}.items():
        if inspections:
            figures.save(draw(inspections), folder / f"{name}.png")
        else:
            (folder / f"{name}.png").unlink(missing_ok=True)
    return results


def _counts(data: Mapping[str, list[str]]) -> Ints:
    return np.array([row.split() for row in data["right, found, gold"]], dtype=int)
