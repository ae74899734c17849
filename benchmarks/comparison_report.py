"""The tables of the paper's comparison, from what `denkd experiment` has scored so far."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from table_registry import Rows, result, table

from spacy_denkd.evaluation.comparison import lead
from spacy_denkd.experiment.statistics import MEAN
from spacy_denkd.experiment.tables import auroc_rows, f1_line, mean_f1

# The languages whose validation labels were read while the recipe was chosen.
TUNED_ON = ("cy", "de", "es", "hi", "hy", "ms", "ru", "zh")
PAPERS_ABLATIONS = ("no-rl", "no-ud", "tcd", "oi")


@table
def methods() -> Rows:
    results = result("comparison")
    langs = results["settings"]["langs"]
    yield "method", *langs, MEAN
    for method in results["settings"]["methods"]:
        ours, theirs = (f1_line(results[side], method, langs) for side in ("f1", "paper"))
        yield (
            f"`{method}`",
            *(f"{a or '–'} *({b})*" if b else a or "–" for a, b in zip(ours, theirs, strict=True)),
        )


@table
def differences() -> Rows:
    results = result("comparison")
    leads = _leads(results)
    pairs = [("denkd", "ftdt"), ("denkd", "single-ts"), ("single-ts", "ftdt")]
    yield "language", *(f"`{a}` − `{b}`" for a, b in pairs)
    for lang in (*results["f1"], MEAN):
        yield lang, *(leads.get((lang, *pair), "–") for pair in pairs)


@table
def ablations() -> Rows:
    results = result("ablations")
    yield "language", "method", "F1", "lead of `denkd-paper`", "lead (paper)"
    for lang, name, cells in _behind(results, "denkd-paper"):
        paper = results["paper"][lang]
        theirs = f"{paper['denkd'] - paper[name]:+.2f}" if name in PAPERS_ABLATIONS else ""
        yield lang, *cells, theirs


@table
def additions() -> Rows:
    yield "language", "method", "F1", "lead of `denkd`"
    for lang, _, cells in _behind(result("additions"), "denkd"):
        yield lang, *cells


@table
def ablations_by_seed() -> Rows:
    results = result("seeds")
    seeds = range(results["settings"]["seeds"])
    f1 = {(cell["method"], cell["seed"]): cell["f1"] for cell in results["cells"]}
    (means,) = results["f1"].values()

    def gap(method: str, whole: str, seed: int) -> str:
        scored = (method, seed) in f1 and (whole, seed) in f1
        return f"{f1[whole, seed] - f1[method, seed]:+.2f}" if scored else "–"

    yield "method", *(f"seed {seed}" for seed in seeds), MEAN, "lead of the whole method, by seed"
    for method in results["settings"]["methods"]:
        scores = (*(f1.get((method, seed)) for seed in seeds), means.get(method))
        cells = ["–" if score is None else f"{score:.2f}" for score in scores]
        if method in ("denkd-paper", "denkd"):
            yield f"**`{method}`**", *cells, ""
        else:
            whole = "denkd-paper" if method in PAPERS_ABLATIONS else "denkd"
            yield f"`{method}`", *cells, ", ".join(gap(method, whole, seed) for seed in seeds)


@table
def wrong_labels() -> Rows:
    return auroc_rows(result("comparison")["teachers"])


@table
def one_student() -> Rows:
    own, theirs = (result("languages")[side] for side in ("f1", "paper"))
    found = result("multilingual-wikiann").items()
    one = {lang: {"denkd": 100 * x["together"]["all"]["ents_f"]} for lang, x in found}
    yield "mean F1", "one student", "a student for each", "the paper's"
    others = [lang for lang in one if lang not in TUNED_ON]
    for title, langs in ((f"all {len(one)}", [*one]), (f"the {len(others)} without †", others)):
        yield title, *(mean_f1(x, "denkd", langs) for x in (one, own, theirs))


@table
def languages() -> Rows:
    results = result("languages")

    def row(title: str, langs: Sequence[str]) -> list[str]:
        columns = ((side, method) for side in ("f1", "paper") for method in ("ftdt", "denkd"))
        return [title, *(mean_f1(results[side], method, langs) for side, method in columns)]

    langs = results["settings"]["langs"]
    others = [lang for lang in langs if lang not in TUNED_ON]
    yield "language", "`ftdt`", "`denkd`", "`ftdt` (paper)", "`denkd` (paper)"
    yield from (row(f"{lang} †" if lang in TUNED_ON else lang, [lang]) for lang in langs)
    yield row(f"**all {len(langs)}**", langs)
    yield row(f"**the {len(others)} without †**", others)


def _leads(results: Mapping[str, Any]) -> dict[tuple[str, str, str], str]:
    return {(x["lang"], x["method"], x["against"]): lead(x) for x in results["differences"]}


def _behind(results: Mapping[str, Any], whole: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each language's methods, with their F1 and how far the `whole` method is ahead of them.

    A ‡ marks a lead over a method that started from another English teacher.
    """
    leads = _leads(results)
    teacher = {(cell["lang"], cell["method"]): cell["teacher"] for cell in results["cells"]}
    for lang, scores in results["f1"].items():
        others = [name for name in scores if (lang, whole, name) in leads]
        if others:
            yield lang, whole, [f"**`{whole}`**", f"**{scores[whole]:.2f}**", ""]
        for name in others:
            mark = "" if teacher[lang, name] == teacher[lang, whole] else " ‡"
            yield lang, name, [f"`{name}`", f"{scores[name]:.2f}", leads[lang, whole, name] + mark]
