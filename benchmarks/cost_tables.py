"""The tables of time and memory, and of the smaller students."""

from speed_report import read_scores, score_table, speed_table
from table_registry import RESULTS, Rows, f1, result, table

from spacy_denkd.evaluation.comparison import lead


@table
def memory() -> Rows:
    load, stream = (result("scaling")[name] for name in ("load", "stream"))
    first, rounds = stream["texts_per_round"], len(stream["more_mb"])
    yield "what", "MB"
    yield f"The peak from loading to {load['sentences']:,} tagged sentences", f"{load['peak_mb']:,}"
    growth = f"The growth from {first:,} to {first * rounds:,} texts in a stream, with a tiny model"
    yield growth, max(stream["more_mb"])


@table
def long_documents() -> Rows:
    yield "characters", "seconds", "extra MB at the peak"
    for x in result("scaling")["documents"]:
        yield f"{x['characters']:,}", x["seconds"], f"{x['mb']:,}"


@table
def large_inputs() -> Rows:
    yield "command", "sentences", "seconds", "MB at the peak"
    for x in result("costs")["runs"]:
        yield f"`{x['command']}`", f"{x['lines']:,}", x["seconds"], f"{x['mb']:,}"


@table
def refusals() -> Rows:
    yield "limit", "seconds to refuse", "MB at the peak"
    for x in result("limits")["runs"]:
        yield x["limit"], x["seconds"], f"{x['mb']:,}"


@table
def sizes() -> Rows:
    return score_table(read_scores(RESULTS, ["pt_bosque", "da_ddt", "swa"]))


@table
def speed() -> Rows:
    return speed_table(result("benchmark")["prediction"])


@table
def cold_start() -> Rows:
    yield "environment, MB", "seconds to the first entity", "RAM MB until then", "RAM MB to tag"
    yield result("cold-start").values()


@table
def engines() -> Rows:
    found = result("engines")["engines"]
    yield "words/s", *found["our export"]
    for name, own in found.items():
        yield name, *(f"{x['median']:,} ({x['ratio']:.2f}×)" for x in own.values())


@table
def small() -> Rows:
    scores = read_scores(RESULTS, ["pt_bosque"])
    rows = score_table({name: scores[name] for name in ("default", "small", "small-int8")})
    return [row[:-1] for row in rows]


@table
def more_text() -> Rows:
    yield "labelled sentences", "F1", "the default's lead"
    for count, x in [*result("more-text-pt-validation")["models"].items()][:-1]:
        yield f"{int(count):,}", f1(x["all"]), lead(x["behind"])


@table
def limits() -> Rows:
    yield "products", "billion operations/s", "words/s on prose"
    for name, x in result("benchmark")["limits"].items():
        yield name, x["gflops"], f"{x['words_per_second']:,}"


@table
def training() -> Rows:
    yield "model", "words/s", "ratio", "RAM MB"
    for name, x in result("benchmark")["training"].items():
        yield name, x["median"], f"{x['ratio']:.1f}×", f"{x['peak_mb']:,}"


@table
def interfaces() -> Rows:
    found = result("interfaces")["interfaces"]
    yield "interface", "seconds for one article", "for 400", "speed over `nlp.pipe`", "RAM MB"
    for name, own in found.items():
        ratio = found["nlp.pipe"]["400"]["seconds"] / own["400"]["seconds"]
        speed = "" if name in ("spacy.load", "convert") else f"{ratio:.2f}"  # they do not tag
        yield name, *(x["seconds"] for x in own.values()), speed, own["400"]["mb"]


@table
def many_articles() -> Rows:
    found = {x: y["10000"] for x, y in result("interfaces-large")["interfaces"].items()}
    yield "interface", "seconds for 10,000 articles", "speed over `nlp.pipe`", "RAM MB"
    for name, x in found.items():
        yield name, x["seconds"], f"{found['nlp.pipe']['seconds'] / x['seconds']:.2f}", x["mb"]
