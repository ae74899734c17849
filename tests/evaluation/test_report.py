"""The reports, as Chromium shows them."""

import shutil

import pytest
from helpers import scripted
from playwright.sync_api import sync_playwright
from spacy.tokens import Doc

from spacy_denkd.evaluation.report import write_evaluation_report, write_training_report
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats.lines import Line
from spacy_denkd.formats.records import Record

MARKUP = "<img src=x onerror=\"document.title='ran'\"> </td><script>alert(1)</script> &amp;"
LABEL = "<b>X</b>"
SCORES = {
    "Lima": {"B-LOC": 0.95, "O": 0.05},
    "القاهرة": {"B-LOC": 0.85, "O": 0.15},
    "Ana": {f"B-{LABEL}": 0.65, "O": 0.35},
}
GOLD = [
    {"Lima": "B-LOC", "Quito": "B-LOC"},
    {"زار": "O", "القاهرة": f"B-{LABEL}", "أمس": "O"},
    {**dict.fromkeys(MARKUP.split(), "O"), "Ana": "O"},
    {"Lima": "B-LOC", "Sur": "I-LOC"},
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Open a page, and check that it is whole, inert and no wider than a phone."""

    def show(path):
        page, requests = browser.new_page(viewport={"width": 380, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert page.locator("script, img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        return page

    return show


@pytest.fixture
def nlp():
    return scripted(SCORES, labels=("LOC", LABEL))


@pytest.fixture
def docs(nlp):
    return [Doc(nlp.vocab, words=list(row), ents=list(row.values())) for row in GOLD]


def rows(page, heading):
    table = page.locator(f"//h2[.='{heading}']/following::table[1]")
    return [row.locator("th, td").all_inner_texts() for row in table.locator("tbody tr").all()]


def test_the_evaluation_report(show, nlp, docs, tmp_path):
    evaluation = evaluate(nlp, [Record.of(Line("gold", 1), doc) for doc in docs])
    write_evaluation_report(tmp_path / "r.html", evaluation, model=MARKUP, gold="gold")
    page = show(tmp_path / "r.html")
    assert page.title() == f"Evaluation of {MARKUP}"
    assert rows(page, "Confusions") == [
        [LABEL, "0", "1", "0", "0"],
        ["LOC", "0", "1", "1", "1"],
        ["other edges", "0", "1", "", ""],
        ["no entity", "1", "0", "", ""],
    ]
    assert rows(page, "The most confident mistakes") == [
        ["Lima Sur", "LOC", "Lima Sur LOC", "0.95"],
        ["زار القاهرة أمس", "LOC", f"القاهرة {LABEL}", "0.85"],
        [f"{MARKUP} Ana", LABEL, "no entity", "0.65"],
    ]
    directions = "cells => cells.map(cell => getComputedStyle(cell).direction)"
    assert page.locator("td:has(mark)").evaluate_all(directions) == ["ltr", "rtl", "ltr"]
    assert ["0.90", "50.0%", "50.0%"] in rows(page, "Thresholds")
    dots = page.get_by_label("Reliability diagram").locator("title").all_text_contents()
    assert dots == ["0.0% of 1 right"] * 2 + ["50.0% of 2 right"]
    assert page.get_by_label("Precision against coverage").locator("polyline").is_visible()


def test_the_training_report(show, nlp, docs, tmp_path):
    data = [["", "source"], [LABEL, "1"]]
    write_training_report(tmp_path / "r.html", nlp, docs, {"ar": docs}, data=data, notes=[MARKUP])
    page = show(tmp_path / "r.html")
    assert [row[:2] for row in rows(page, "Found in the target")] == [[LABEL, "1"], ["LOC", "3"]]
    assert rows(page, "The least certain examples")[0] == [f"{MARKUP} Ana", LABEL, "0.65"]
