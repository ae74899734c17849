"""The results as Markdown."""

import csv
from collections.abc import Iterator, Mapping, Sequence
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


def mean_f1(scores: Mapping[str, Mapping[str, float]], method: str, langs: Sequence[str]) -> str:
    """The mean over the languages, or nothing if one of them has no score."""
    found = [scores[lang][method] for lang in langs if method in scores.get(lang, {})]
    return f"{mean(found):.2f}" if len(found) == len(langs) else ""


def f1_line(
    scores: Mapping[str, Mapping[str, float]], method: str, langs: Sequence[str]
) -> list[str]:
    """The method's score in each language, and then their mean."""
    return [*(mean_f1(scores, method, [lang]) for lang in langs), mean_f1(scores, method, langs)]


def auroc_rows(teachers: Mapping[str, Any]) -> list[list[str]]:
    """The first row is the header."""
    rows = [
        [lang, *("" if value is None else f"{value:.3f}" for value in x["auroc"].values())]
        for lang, x in teachers.items()
    ]
    return [["language", *next(iter(teachers.values()))["auroc"]], *rows]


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
        header, *rows = auroc_rows(results["teachers"])
        yield markdown(header, rows)
    if results["failures"]:
        yield "\n".join(
            f"- {name} failed: `{fault}`" for name, fault in results["failures"].items()
        )


def _scores(results: Mapping[str, Any]) -> str:
    langs, columns = results["settings"]["langs"], {}
    for method in results["settings"]["methods"]:
        columns[method] = f1_line(results["f1"], method, langs)
        if any(theirs := f1_line(results["paper"], method, langs)):
            columns[f"{method} (paper)"] = theirs
    return markdown(["F1", *columns], list(zip([*langs, MEAN], *columns.values(), strict=True)))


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
