"""The tables in docs/, written from the files in results/. `make docs` runs this."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import comparison_report  # noqa: F401 (it registers its tables)
import cost_tables  # noqa: F401
from table_registry import TABLES, Rows, f1, result, table

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import lead

# A page marks a table's place with a comment that names its function.
PLACE = re.compile(r"<!-- table: (\w+) -->\n(?:\|.*\n)*")
TREEBANKS = ("pt_bosque", "da_ddt", "de_pud", "zh_gsd")
MASAKHANER = ("swa", "yor", "hau", "ibo")
EIGHT = (*TREEBANKS, *MASAKHANER)


def labelled(name: str, chosen: str) -> list[Any]:
    return [x for x in result(f"labelling-{name}")["runs"] if x["chosen"] == chosen]


@table
def default_pipeline() -> Rows:
    yield "pipeline", "precision", "recall", "F1", "lead of `all`"
    names = ("`xx_ent_wiki_sm`", "the teacher of prose on mBERT", "that on XLM-R", "from `all`")
    models = dict(zip(names, result("prose-wikineural")["models"].values(), strict=True))
    models["from `paper`"] = result("prose-wikineural-paper")["models"]["student"]
    for name, x in models.items():
        scores = (f"{100 * x['all'][f'ents_{score}']:.2f}" for score in "prf")
        yield name, *scores, lead(x["behind"]) if "behind" in x else ""


@table
def spanish() -> Rows:
    yield "model", "F1", "F1 without the marker"
    names = ("English teacher", "adapted teacher", "student of `paper`", "student of `all`")
    models = [*result("es-paper")["models"].values(), [*result("es")["models"].values()][-1]]
    for name, parts in zip(names, models, strict=True):
        yield name, f1(parts["all"]), f1(parts["without REDIRECCIÓN"])


@table
def seeds() -> Rows:
    yield "seed", "English teacher", "adapted", "English teacher, no marker", "adapted, no marker"
    for seed in range(3):
        models = result(f"es-validation-seed{seed}")["models"].values()
        yield seed, *(f1(x[part]) for part in ("all", "without REDIRECCIÓN") for x in models)


def mean_row(rows: Sequence[Sequence[float]], digits: int) -> list[str]:
    return [
        "**mean of the eight**",
        *(f"**{mean(x):.{digits}f}**" for x in zip(*rows, strict=True)),
    ]


@table
def prose() -> Rows:
    yield "test set", "`xx_ent_wiki_sm`", "best single teacher", "student", "lead", "own labels"
    rows = []
    for name in (*EIGHT, "amh"):
        baseline, *teachers, student = result(f"prose-{name}")["models"].values()
        best = max(teachers, key=lambda x: x["all"]["ents_f"])
        own = f1(labelled(name, "all")[0]) if name not in ("de_pud", "amh") else ""
        rows.append([100 * x["all"]["ents_f"] for x in (baseline, best, student)])
        yield f"`{name}`", *(f"{x:.2f}" for x in rows[-1]), lead(best["behind"]), own
        if name == EIGHT[-1]:
            yield *mean_row(rows, 2), "", ""


@table
def best() -> Rows:
    yield "test set", "the default", "`best`", "lead"
    rows = []
    for name in EIGHT:
        usual = own = result(f"prose-{name}")["models"]["student"]
        if name not in ("yor", "ibo"):  # whose runs find nothing to do again
            usual, own = result(f"best-{name}")["models"].values()
        rows.append([100 * x["all"]["ents_f"] for x in (usual, own)])
        gain = "the same model" if own is usual else lead(usual["behind"])
        yield f"`{name}`", f1(usual["all"]), f1(own["all"]), gain
    yield *mean_row(rows, 2), ""


@table
def multilingual() -> Rows:
    yield "test set", "its own student", "one for all", "lead"
    rows = []
    for name, x in zip(EIGHT, result("multilingual-prose").values(), strict=True):
        rows.append([100 * model["all"]["ents_f"] for model in x.values()])
        yield f"`{name}`", *(f"{y:.2f}" for y in rows[-1]), lead(x["alone"]["behind"])
    yield *mean_row(rows, 2), f"**{mean(one - own for own, one in rows):+.2f}**"


@table
def quick() -> Rows:
    yield "test set", "`quick`", "the default"
    for name in ("swa", "hau"):
        usual = result(f"prose-{name}")["models"]["student"]["all"]
        yield f"`{name}`", f1(result(f"quick-{name}")), f1(usual)


@table
def supervision() -> Rows:
    yield "student", "test set", "F1", "lead over the default"
    for way, name in (("names", "swa"), ("names", "ibo"), ("gold", "swa")):
        usual, own = result(f"supervision-{name}")[way]["models"].values()
        yield f"`--{way}`", f"`{name}`", f1(own["all"]), lead(usual["behind"])


@table
def trials() -> Rows:
    yield "with", "validation set", "F1", "lead over the default"
    names = {
        "more-hau": "`--max-target 12000`",
        "second-ibo": "`--method benchmarks/second-round.cfg`",
    }
    for name, title in names.items():
        usual, own = result(f"{name}-validation")["models"].values()
        yield title, f"`{name[-3:]}`", f1(own["all"]), lead(usual["behind"])


@table
def distilling() -> Rows:
    tagger, student = result("distilling-swa")["models"].values()
    yield "the tagger", "its student", "lead"
    yield f1(tagger["all"]), f1(student["all"]), lead(tagger["behind"])


@table
def dates() -> Rows:
    yield "DATE from", "test set", "exact edges", "overlap", "the others, against the default"
    names = {
        "date-model": "`en_core_web_md`",
        "date-gold": "100 picked sentences",
        "date-names": "a list of 50",
    }
    for way, title in names.items():
        for name in MASAKHANER[:3]:
            found = result(f"supervision-{name}")[way]
            exact, overlap = (f"{100 * x:.1f}" for x in found["DATE"].values())
            if "matching" in found:
                exact += f" (matching it: {100 * found['matching']['exact']:.1f})"
            yield title, f"`{name}`", exact, overlap, lead(found["models"]["default"]["behind"])


@table
def money() -> Rows:
    yield ["every MONEY that it finds"]
    yield ["; ".join(result("supervision-swa")["date-model"]["MONEY"])]


@table
def other_scripts() -> Rows:
    yield "target", "sources", "source teacher", "student"
    names = {
        "klue": ("Korean", "all six"),
        "zh": ("Chinese", "English"),
        "zh-token-by-token": ("Chinese, each character alone", "English"),
    }
    for name, cells in names.items():
        teacher, _, student = result(f"edges-{name}")["models"].values()
        yield *cells, f1(teacher["all"]), f1(student["all"])


@table
def reach() -> Rows:
    yield "gold entities that the tokens reach", "version 1", "version 2"
    sets = {name: x["reach"] for name, x in result("edges-reach")["sets"].items()}
    yield "KLUE", *(f"{x:.1%}" for x in sets.pop("klue/dev"))
    lowest = (f"{min(x):.1%}" for x in zip(*sets.values(), strict=True))
    yield f"The lowest of {len(sets)} test sets of Universal NER and MasakhaNER", *lowest


@table
def reading_costs() -> Rows:
    yield "text", "pieces", "time"
    for name, x in result("edges-speed")["sets"].items():
        yield f"`{name}`", *(f"{x[key][1] / x[key][0]:.2f}" for key in ("pieces", "seconds"))


@table
def mending() -> Rows:
    found = result("mending")
    yield "label step", *(f"recall of {count} {label}" for label, count in found["names"].items())
    for name, recall in found["recall"].items():
        yield name if name == "none" else f"`{name}`", *(f"{100 * x:.1f}" for x in recall.values())


@table
def source_model() -> Rows:
    usual, student = result("prose-pt_bosque-source-model")["models"].values()
    yield "labelled English", "English that the model labelled", "difference"
    yield f1(usual["all"]), f1(student["all"]), lead(usual["behind"])


@table
def labelling() -> Rows:
    names = MASAKHANER[:3]
    yield "labelled sentences", *(f"`{x}`" for x in names), "mean", "words to read"

    def row(title: str, runs: Sequence[Sequence[Any]]) -> list[str]:
        scores = [100 * mean(x["ents_f"] for x in draws) for draws in runs]
        words = mean(x.get("words", 0) for draws in runs for x in draws)
        return [title, *(f"{x:.1f}" for x in (*scores, mean(scores))), f"{words:,.0f}"]

    yield row("none", [labelled(name, "none") for name in names])
    for size in (50, 100, 200, 400):
        for chosen in ("at random", "picked"):
            runs = [[x for x in labelled(name, chosen) if x["sentences"] == size] for name in names]
            yield row(f"{size} {chosen}", runs)
    yield row("all, about 2,000", [labelled(name, "all") for name in names])


@table
def typed_text() -> Rows:
    scores = result("typed-pt_bosque")["ents_f"]
    yield list(scores)
    yield [f"{100 * score:.2f}" for score in scores.values()]


@table
def uncertainty() -> Rows:
    yield "test set", "ECE", "AUROC of entities", "AUROC of tokens", "that of the softmax"
    rows = []
    for name in EIGHT:
        found = result(f"prose-{name}")
        rows.append([found["ece"], *found["auroc"].values()])
        yield f"`{name}`", *(f"{x:.3f}" for x in rows[-1])
    yield mean_row(rows, 3)


@table
def wikiann_uncertainty() -> Rows:
    yield "student", "Spanish AUROC", "Spanish ECE", "Hindi AUROC", "Hindi ECE"
    langs = [result(f"{lang}-uncertainty")["uncertainty"] for lang in ("es", "hi")]
    for name in ("plain softmax", "as packaged"):
        yield name, *(f"{lang[name][key]:.3f}" for lang in langs for key in ("auroc", "ece"))


def filled(place: re.Match[str]) -> str:
    header, *rows = (f"| {' | '.join(map(str, row))} |\n" for row in TABLES[place[1]]())
    rule = "|---" * (header.count("|") - 1) + "|\n"
    return "".join([f"<!-- table: {place[1]} -->\n", header, rule, *rows])


def main(docs: Path) -> None:
    """Write each marked table in the folder's pages again."""
    for page in docs.glob("*.md"):
        page.write_text(PLACE.sub(filled, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    run_script(main)
