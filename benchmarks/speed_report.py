from pathlib import Path
from typing import Any

import srsly
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.experiment.figures import save

KINDS = ("prose", "short", "long", "single")


def main(benchmark: Path, wikiann: Path, prose: Path, plot: Path) -> None:
    """Join the benchmark with the two outputs of sizes.py: print the table, and draw the plot."""
    speeds = srsly.read_json(benchmark)["prediction"]
    scores = {x.stem.removeprefix("sizes-"): srsly.read_json(x)["sizes"] for x in (wikiann, prose)}
    header, *rows = speed_table(speeds, scores)
    print(markdown(header, rows))
    save(draw(speeds, scores), plot)


def speed_table(speeds: dict[str, Any], scores: dict[str, Any]) -> list[list[str]]:
    rows = []
    for name, speed in speeds.items():
        sizes = [by_name.get(name) for by_name in scores.values()]
        f1 = [f"{100 * x['ents_f']:.2f}" if x else "" for x in sizes]
        ratios = [f"{speed[kind]['ratio']:.1f}×" for kind in KINDS]
        disk = sizes[-1]["mb"] if sizes[-1] else ""
        costs = [f"{speed['load_seconds']:.1f}", f"{speed['peak_mb']:,}", str(disk)]
        words = "{median:,} ({lowest:,}–{highest:,})".format(**speed["prose"])
        rows.append([name, *f1, words, *ratios, *costs])
    header = ["", *(f"F1 {x}" for x in scores), "words/s", *KINDS, "load s", "RAM MB", "disk MB"]
    return [header, *rows]


def draw(speeds: dict[str, Any], scores: dict[str, Any]) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    for axes, (test, sizes) in zip(figure.subplots(1, 2, sharey=True), scores.items(), strict=True):
        for name, marker in zip(sizes, "osD^vP*", strict=False):
            point = (speeds[name]["prose"]["ratio"], 100 * sizes[name]["ents_f"])
            axes.scatter(*point, marker=marker, s=55, label=name, zorder=3)
        axes.set(title=test, xscale="log", ylabel="entity F1")
        axes.xaxis.set(major_formatter="{x:g}×", minor_formatter=NullFormatter())
        axes.set_xticks([2, 5, 10, 20, 50, 100])
        axes.grid(alpha=0.3)
    figure.supxlabel("speed on prose, against spacy-transformers with ner", size="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return figure


if __name__ == "__main__":
    run_script(main)
