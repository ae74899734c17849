"""The tables of the paper's comparison, from what `denkd experiment` has scored so far."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import Any

from spacy_denkd.evaluation.comparison import lead
from spacy_denkd.experiment.statistics import MEAN

# The languages whose validation labels were read while the recipe was chosen.
TUNED_ON = ("cy", "de", "es", "hi", "hy", "ru", "zh")

Results = Mapping[str, Any]
Rows = Iterator[Sequence[str]]


def figure(scores: Mapping[str, Mapping[str, float]], method: str, langs: Sequence[str]) -> str:
    """The mean over the languages, if each of them has a score."""
    found = [scores[lang][method] for lang in langs if method in scores[lang]]
    return f"{mean(found):.2f}" if len(found) == len(langs) else ""


def methods(results: Results) -> Rows:
    langs = results["settings"]["langs"]
    yield "method", *langs, MEAN
    for method in results["settings"]["methods"]:
        ours, theirs = (
            [figure(results[side], method, x) for x in (*([lang] for lang in langs), langs)]
            for side in ("f1", "paper")
        )
        yield (
            f"`{method}`",
            *(f"{a or '–'} *({b})*" if b else a or "–" for a, b in zip(ours, theirs, strict=True)),
        )


def differences(results: Results) -> Rows:
    gaps = {(x["lang"], x["method"], x["against"]): lead(x) for x in results["differences"]}
    pairs = [("denkd", "ftdt"), ("denkd", "single-ts"), ("single-ts", "ftdt")]
    yield "language", *(f"`{a}` − `{b}`" for a, b in pairs)
    for lang in (*results["f1"], MEAN):
        yield lang, *(gaps.get((lang, *pair), "–") for pair in pairs)


def ablations(results: Results, whole: str) -> Rows:
    """How far the `whole` method is ahead of each other one."""
    gaps = {(x["lang"], x["against"]): x for x in results["differences"] if x["method"] == whole}
    has_papers = whole == "denkd-paper"
    yield "language", "method", "F1", f"lead of `{whole}`", *["lead (paper)"] * has_papers
    for lang, scores in results["f1"].items():
        paper = results["paper"][lang]
        for name, score in scores.items() if whole in scores and len(scores) > 1 else ():
            row = [lang, f"**`{name}`**", f"**{score:.2f}**", ""]
            if name != whole:
                row[1:] = f"`{name}`", f"{score:.2f}", lead(gaps[lang, name])
            is_theirs = name in paper and name != "denkd"
            theirs = f"{paper['denkd'] - paper[name]:+.2f}" if is_theirs else ""
            yield *row, *[theirs] * has_papers


def wrong_labels(results: Results) -> Rows:
    yield "language", "variance", "discrepancy", "softmax"
    for lang, teacher in results["teachers"].items():
        yield lang, *(f"{x:.3f}" for x in teacher["auroc"].values())


def languages(results: Results) -> Rows:
    def row(title: str, langs: Sequence[str]) -> list[str]:
        columns = ((side, method) for side in ("f1", "paper") for method in ("ftdt", "denkd"))
        return [title, *(figure(results[side], method, langs) or "–" for side, method in columns)]

    langs = results["settings"]["langs"]
    scored = [lang for lang in langs if "denkd" in results["f1"][lang]]
    others = [lang for lang in scored if lang not in TUNED_ON]
    yield "language", "`ftdt`", "`denkd`", "`ftdt` (paper)", "`denkd` (paper)"
    yield from (row(f"{lang} †" if lang in TUNED_ON else lang, [lang]) for lang in langs)
    yield row(f"**all {len(langs)}**", langs)
    if scored != langs:
        yield row(f"**the {len(scored)} with `denkd`**", scored)
    yield row(f"**the {len(others)} of those without †**", others)
