"""The published figures are those in results/, which the workflows wrote."""

import re
from statistics import mean

import srsly
from helpers import ROOT, python

PAGE = (ROOT / "docs/results.md").read_text(encoding="utf-8")
SPEED = (ROOT / "docs/speed.md").read_text(encoding="utf-8")
EXPERIMENTS = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
README = (ROOT / "README.md").read_text(encoding="utf-8")


def result(name):
    return srsly.read_json(ROOT / "results" / f"{name}.json")


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def f1(scores):
    return f"{100 * scores['ents_f']:.2f}"


def interval(gap):
    return "{difference:+.2f} ({low:+.2f} to {high:+.2f})".format(**gap)


def with_means(grid):
    for scores in (grid["f1"], grid["paper"]):
        methods = grid["settings"]["methods"]
        scores["mean"] = {m: mean(x[m] for x in scores.values()) for m in methods}
    return grid


def test_the_spanish_table():
    spanish = result("es")
    for model, parts in spanish["scores"].items():
        cells = [
            f1(part[decoding]) for part in parts.values() for decoding in ("viterbi", "argmax")
        ]
        assert row(model, *cells, f"{spanish['seconds'][model] / 60:.1f}") in PAGE
    assert f1(spanish["performance"]) in README


def test_the_table_of_seeds():
    for seed in range(3):
        before, after = result(f"es-validation-seed{seed}").values()
        cells = [f1(model[part]["viterbi"]) for part in before for model in (before, after)]
        assert row(seed, *cells) in PAGE


def test_the_table_of_uncertainty():
    spanish, hindi = (result(f"{lang}-uncertainty")["uncertainty"] for lang in ("es", "hi"))
    for name in spanish:
        cells = [f"{lang[name][key]:.3f}" for lang in (spanish, hindi) for key in ("auroc", "ece")]
        assert row(name, *cells) in PAGE


def test_the_table_of_long_documents():
    for size in result("scaling")["documents"]:
        assert row(f"{size['characters']:,}", size["seconds"], size["mb"]) in PAGE


def test_the_table_of_prose():
    for name in ("pt_bosque", "da_ddt", "de_pud", "zh_gsd"):
        assert row(f"`{name}`", *map(f1, result(f"prose-{name}").values())) in PAGE


def test_the_table_of_large_inputs():
    for x in result("costs")["runs"]:
        assert row(f"`{x['command']}`", f"{x['lines']:,}", x["seconds"], f"{x['mb']:,}") in PAGE


def test_the_tables_of_speed(tmp_path):
    files = [ROOT / f"results/{x}.json" for x in ("benchmark", "sizes-es", "sizes-pt_bosque")]
    printed = python(ROOT / "scripts/speed_report.py", *files, tmp_path / "speed.png").stdout
    _, _, *rows = re.sub(" +", " ", printed).strip().splitlines()
    assert len(rows) == 9
    assert "\n".join(rows) in SPEED
    for name, x in result("benchmark")["limits"].items():
        assert row(name, x["gflops"], f"{x['words_per_second']:,}") in SPEED
    for name, x in result("benchmark")["training"].items():
        assert row(name, x["median"], f"{x['ratio']:.1f}×", f"{x['peak_mb']:,}") in SPEED


def test_the_tables_of_the_comparison():
    grid, methods = with_means(result("comparison")), ("ftdt", "single-ts", "denkd")
    gaps = {(x["lang"], x["method"], x["against"]): interval(x) for x in grid["differences"]}
    pairs = [("denkd", "ftdt"), ("denkd", "single-ts"), ("single-ts", "ftdt")]
    for lang in grid["f1"]:
        scores = [f"{grid[side][lang][m]:.2f}" for side in ("f1", "paper") for m in methods]
        assert row(lang, *scores) in EXPERIMENTS
        assert row(lang, *(gaps[(lang, *pair)] for pair in pairs)) in EXPERIMENTS
    for lang, teacher in grid["teachers"].items():
        assert row(lang, *(f"{x:.3f}" for x in teacher["auroc"].values())) in EXPERIMENTS
    assert all(f"{grid['f1']['mean'][m]:.2f}" in README for m in ("ftdt", "denkd"))


def test_the_table_of_languages():
    grid = with_means(result("languages"))
    assert len(grid["settings"]["langs"]) == 27
    for lang in grid["f1"]:
        scores = [f"{grid[side][lang]['ftdt']:.2f}" for side in ("f1", "paper")]
        assert row(lang, *scores) in EXPERIMENTS


def test_the_table_of_ablations():
    grid = result("ablations")
    gaps = [x for x in grid["differences"] if x["method"] == "denkd" and x["lang"] != "mean"]
    assert len(gaps) == 8
    for x in gaps:
        lang, method = x["lang"], x["against"]
        ours, paper = grid["f1"][lang], grid["paper"][lang]
        theirs = f"{paper['denkd'] - paper[method]:+.2f}"
        assert row(lang, f"`{method}`", f"{ours[method]:.2f}", interval(x), theirs) in EXPERIMENTS
