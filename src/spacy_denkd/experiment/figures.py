from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..support.files import replacing
from .measuring import WEIGHT_BINS

_COLUMNS = 3
_BARS_IN_A_ROW = 64  # the gap between two languages counts as one


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110)


def f1_by_language(results: Mapping[str, Any]) -> Figure:
    langs, methods = results["settings"]["langs"], results["settings"]["methods"]
    rows = ceil(len(langs) / max(1, _BARS_IN_A_ROW // (len(methods) + 1)))
    columns = ceil(len(langs) / rows)
    size = (max(6, 2.5 + 0.2 * columns * (len(methods) + 1)), 1.5 + 2.5 * rows)
    figure = Figure(size, layout="constrained")
    for row in range(rows):
        axes = figure.add_subplot(rows, 1, row + 1, ylabel="entity F1")
        axes.set(xlim=(-0.5, columns - 0.5), ylim=(0, 100))
        _bars(axes, results, langs[row * columns : (row + 1) * columns])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _bars(axes: Axes, results: Mapping[str, Any], langs: Sequence[str]) -> None:
    methods = results["settings"]["methods"]
    width = 0.8 / len(methods)
    for i, method in enumerate(methods):
        places = np.arange(len(langs)) + (i + 0.5) * width - 0.4
        axes.bar(places, [results["f1"][x].get(method, np.nan) for x in langs], width, label=method)
        theirs = [results["paper"].get(lang, {}).get(method, np.nan) for lang in langs]
        name = "the paper's" if results["paper"] and not i else None
        axes.scatter(places, theirs, marker="_", color="black", zorder=3, label=name)
    axes.set_xticks(range(len(langs)), langs, rotation=45 if len(langs) > 14 else 0)


def uncertainty(inspections: Mapping[str, Any]) -> Figure:
    rows, columns = ceil(len(inspections) / _COLUMNS), min(_COLUMNS, len(inspections))
    figure = Figure((max(5.5, 3.6 * columns), 0.6 + 2.6 * rows), layout="constrained")
    for i, (lang, found) in enumerate(inspections.items(), 1):
        axes = figure.add_subplot(rows, columns, i, title=lang, ylim=(0, 1))
        for name, counts in found["uncertainty"]["weights"].items():
            shares = np.array(counts) / max(1, sum(counts))
            axes.stairs(shares, WEIGHT_BINS, fill=True, alpha=0.55, label=f"{name} labels")
    figure.axes[0].legend(loc="upper left")
    figure.supxlabel("weight in the student's loss, exp(−variance)", size="medium")
    figure.supylabel("share of words", size="medium")
    return figure


def word_vectors(inspections: Mapping[str, Any]) -> Figure:
    figure = Figure((9, 0.6 + 3.2 * len(inspections)), layout="constrained")
    grid = figure.subplots(len(inspections), 2, squeeze=False)
    colours: dict[str, str] = {"O": "darkgrey"}
    for row, (lang, found) in zip(grid, inspections.items(), strict=True):
        for axes, moment in zip(row, ("before", "after"), strict=True):
            sides = found["vectors"].get(moment, {})  # a teacher may adapt from its first step
            axes.set(title=f"{lang}, {moment} adapting", xticks=[], yticks=[])
            for side, by_label in sides.items():
                style: Any = {"marker": "x"} if side == "target" else {"alpha": 0.3, "linewidth": 0}
                for label, points in by_label.items():
                    colour = colours.setdefault(label, f"C{len(colours) - 1}")
                    name = f"{side} {label}"
                    axes.scatter(*np.transpose(points), s=14, c=colour, label=name, **style)
    figure.legend(*grid[0, 1].get_legend_handles_labels(), loc="outside right upper")
    figure.supxlabel("word vectors on their first two principal components", size="medium")
    return figure
