from pathlib import Path
from statistics import mean
from typing import Any

import srsly
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import markdown
from spacy_denkd.experiment.figures import save

KINDS = ("prose", "short", "long", "single")
MILLION_ARTICLES = 1_000_000 * 500  # words
Scores = dict[str, dict[str, float]]  # F1, by pipeline and corpus


def main(folder: Path, plot: Path, corpora: list[str]) -> None:
    """Join the results in FOLDER of benchmark.py, and of sizes.py for each corpus."""
    speeds, scores = srsly.read_json(folder / "benchmark.json"), read_scores(folder, corpora)
    for header, *rows in (score_table(scores), speed_table(speeds["prediction"])):
        print(markdown(header, rows), end="\n\n")
    save(draw(speeds, scores), plot)


def read_scores(folder: Path, corpora: list[str]) -> Scores:
    """Of the pipelines that were scored on every corpus."""
    scores: Scores = {}
    for corpus in corpora:
        for name, x in srsly.read_json(folder / f"sizes-{corpus}.json")["sizes"].items():
            scores.setdefault(name, {})[corpus] = 100 * x["ents_f"]
    return {name: x for name, x in scores.items() if len(x) == len(corpora)}


def score_table(scores: Scores) -> list[list[str]]:
    rows, default = [], scores["default"]
    for name in filter("default".__ne__, scores):
        gaps = [f1 - default[corpus] for corpus, f1 in scores[name].items()]
        rows.append([name, *(f"{gap:+.1f}" for gap in (*gaps, mean(gaps)))])
    return [["F1 against `default`", *default, "mean"], *rows]


def speed_table(speeds: dict[str, Any]) -> list[list[str]]:
    rows = [["", "words/s", *KINDS, "hours", "load s", "RAM MB", "disk MB"]]
    for name, speed in speeds.items():
        words = "{median:,} ({lowest:,}–{highest:,})".format(**speed["prose"])
        ratios = [f"{speed[kind]['ratio']:.1f}×" for kind in KINDS]
        hours = MILLION_ARTICLES / speed["long"]["median"] / 3600
        costs = [f"{speed['load_seconds']:.1f}", f"{speed['peak_mb']:,}", str(speed["disk_mb"])]
        rows.append([name, words, *ratios, f"{hours:,.0f}", *costs])
    return rows


def draw(benchmark: dict[str, Any], scores: Scores) -> Figure:
    figure, speeds = Figure((7.5, 4), layout="constrained"), benchmark["prediction"]
    axes = figure.subplots()
    for name, marker in zip([x for x in scores if x in speeds], "osD^vP*X", strict=False):
        point = (speeds[name]["prose"]["ratio"], mean(scores[name].values()))
        axes.scatter(*point, marker=marker, s=55, label=name, zorder=3)
    vnni = "with" if benchmark["machine"]["vnni"] else "without"
    axes.set(xscale="log", ylabel="mean entity F1")
    axes.set_xlabel(f"speed on prose against spacy-transformers, on a CPU {vnni} VNNI")
    axes.xaxis.set(major_formatter="{x:g}×", minor_formatter=NullFormatter())
    axes.set_xticks([2, 5, 10, 20, 50, 100])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return figure


if __name__ == "__main__":
    run_script(main)
