"""The results as Markdown."""

import csv
from collections.abc import Iterator, Mapping
from importlib.resources import files
from statistics import mean
from typing import Any

from ..evaluation.comparison import markdown
from ..evaluation.scores import RESAMPLES
from .statistics import MEAN


def papers_f1() -> dict[str, dict[str, float]]:
    """Tables 1 and 2 of Ge et al. (2024), by language and method."""
    lines = (files("spacy_denkd.experiment") / "paper.csv").read_text("utf-8").splitlines()
    rows = {row.pop("lang"): row for row in csv.DictReader(lines)}
    return {lang: {k: float(v) for k, v in row.items() if v} for lang, row in rows.items()}


def write_up(results: Mapping[str, Any]) -> str:
    return "\n\n".join(_sections(results))


def _sections(results: Mapping[str, Any]) -> Iterator[str]:
    settings = results["settings"]
    yield (
        f"Entity-level F1 on WikiANN's {settings['split']} split, with {settings['encoder']}. "
        f"Seeds: {settings['seeds']}. Target sentences: {settings['max_target'] or 'all'}."
    )
    if results["paper"]:
        yield "Columns marked (paper) hold the figures that Ge et al. (2024) report."
    yield _scores(results)
    if results["differences"]:
        yield (
            f"Differences, with 95% intervals from {RESAMPLES:,} paired resamples of the "
            "sentences. The intervals leave out the noise between seeds."
        )
        yield _differences(results["differences"])
    if results["teachers"]:
        yield "How well each measure finds the adapted teacher's wrong labels, as AUROC."
        yield _aurocs(results["teachers"])
    if results["failures"]:
        yield "\n".join(
            f"- {name} failed: `{fault}`" for name, fault in results["failures"].items()
        )


def _scores(results: Mapping[str, Any]) -> str:
    langs, columns = results["settings"]["langs"], {}
    for method in results["settings"]["methods"]:
        columns[method] = [results["f1"][lang].get(method) for lang in langs]
        theirs = [results["paper"].get(lang, {}).get(method) for lang in langs]
        if any(theirs):
            columns[f"{method} (paper)"] = theirs
    for column in columns.values():
        column.append(None if None in column else mean(column))
    cells = (["" if x is None else f"{x:.2f}" for x in column] for column in columns.values())
    return markdown(["F1", *columns], list(zip([*langs, MEAN], *cells, strict=True)))


def _differences(found: list[dict[str, Any]]) -> str:
    rows = [
        [
            f"{x['method']} − {x['against']}",
            x["lang"],
            f"{x['difference']:+.2f}",
            f"{x['low']:+.2f} to {x['high']:+.2f}",
            "yes" if x["low"] <= 0 <= x["high"] else "no",
        ]
        for x in found
    ]
    return markdown(["methods", "language", "difference", "interval", "within noise"], rows)


def _aurocs(teachers: Mapping[str, Any]) -> str:
    rows = [
        [lang, *("" if value is None else f"{value:.3f}" for value in x["auroc"].values())]
        for lang, x in teachers.items()
    ]
    return markdown(["AUROC", *next(iter(teachers.values()))["auroc"]], rows)
