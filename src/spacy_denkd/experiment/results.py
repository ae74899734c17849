"""From what the stages have written so far to the files that users read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import srsly

from ..evaluation.scores import f1
from ..support.files import write_json, write_text
from ..text.tags import Floats, Ints
from . import figures
from .statistics import differences, resampled
from .tables import papers_f1, write_up

FORMAT_VERSION = 1


class Cell(NamedTuple):
    lang: str
    method: str
    seed: int | None  # without one, it is the look at the method's teacher

    def __str__(self) -> str:
        which = "teacher" if self.seed is None else f"seed {self.seed}"
        return f"{self.lang}, {self.method}, {which}"


def read_counts(score: Mapping[str, Any]) -> Ints:
    return np.array([row.split() for row in score["right, found, gold"]], dtype=int)


class _Language(NamedTuple):
    cells: list[dict[str, Any]]
    f1: dict[str, float]
    resamples: dict[str, Floats]
    inspection: Any  # None until there is one


class Results:
    """An experiment's files. A cell that ends has only its own language read again."""

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], files: Mapping[Cell, Path]
    ) -> None:
        self._folder, self._settings, self._files = folder, settings, files
        self._faults: dict[str, str] = {}
        self._languages = {lang: self._read(lang) for lang in settings["langs"]}

    def write(self) -> dict[str, Any]:
        """Write every file. Returns what results.json holds."""
        results = self._write_scores()
        self._draw_teachers()
        return results

    def add(self, cell: Cell, fault: str | None) -> dict[str, Any]:
        """Write the files that the cell changes. Returns what results.json holds."""
        if fault:
            self._faults[str(cell)] = fault
        self._languages[cell.lang] = self._read(cell.lang)
        return self.write() if cell.seed is None else self._write_scores()

    def _read(self, lang: str) -> _Language:
        """A method's F1 is given once all of its seeds have finished."""
        cells, inspection = [], None
        by_method: dict[str, list[Ints]] = {}
        for cell, path in self._files.items():
            if cell.lang != lang or not path.exists():
                continue
            data: Any = srsly.read_json(path)
            if cell.seed is None:
                inspection = data
                continue
            counts = read_counts(data)
            by_method.setdefault(cell.method, []).append(counts)
            score = 100 * float(f1(counts.sum(axis=0)))
            cells.append({**cell._asdict(), "f1": score, **data.get("origin", {})})
        whole = {m: np.stack(x) for m, x in by_method.items() if len(x) == self._settings["seeds"]}
        means = {method: 100 * float(f1(x.sum(axis=1)).mean()) for method, x in whole.items()}
        return _Language(cells, means, resampled(whole, lang) if whole else {}, inspection)

    def _inspections(self) -> dict[str, Any]:
        return {lang: x.inspection for lang, x in self._languages.items() if x.inspection}

    def _write_scores(self) -> dict[str, Any]:
        settings, languages = self._settings, self._languages
        paper = papers_f1() if settings["split"] == "test" else {}
        resamples = {lang: x.resamples for lang, x in languages.items()}
        results = {
            "format": FORMAT_VERSION,
            "settings": dict(settings),
            "cells": [cell for x in languages.values() for cell in x.cells],
            "f1": {lang: x.f1 for lang, x in languages.items()},
            "paper": {lang: paper[lang] for lang in languages if lang in paper},
            "differences": differences(resamples, settings["methods"]),
            "teachers": {lang: x["uncertainty"] for lang, x in self._inspections().items()},
            "failures": dict(self._faults),
        }
        write_json(self._folder / "results.json", results)
        write_text(self._folder / "results.md", write_up(results))
        figures.save(figures.f1_by_language(results), self._folder / "f1.png")
        return results

    def _draw_teachers(self) -> None:
        inspections = self._inspections()
        drawings = {"uncertainty.png": figures.uncertainty, "vectors.png": figures.word_vectors}
        for name, draw in drawings.items():
            if inspections:
                figures.save(draw(inspections), self._folder / name)
            else:
                (self._folder / name).unlink(missing_ok=True)
