import json
from pathlib import Path
from typing import Any

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.corpora.credits import OWN_TEXT
from spacy_denkd.export.wheels import build_wheels
from spacy_denkd.pipeline.tokenizer import pipeline_meta
from spacy_denkd.runs.driver import package_language

WIKIANN = {
    "name": "WikiANN",
    "url": "https://huggingface.co/datasets/unimelb-nlp/wikiann",
    "license": "None stated. The text is Wikipedia's, under CC BY-SA",
    "author": "Pan et al. 2017, with the splits of Rahimi et al. 2019",
}


def main(model: Path, lang: str, metrics: Path, output: Path, wikiann: bool = False) -> None:
    """`denkd package`, with the target's test scores, and the workflow's corpora as sources."""
    scores = json.loads(metrics.read_text(encoding="utf-8"))
    changes: dict[str, Any] = pipeline_meta(package_language(lang.split(","))) | {
        "performance": {name: scores[name] for name in ("ents_p", "ents_r", "ents_f")},
        "notes": f"The accuracy is on test sentences in the target language ({lang}).",
    }
    nlp = load_pipeline(model)
    if wikiann:
        changes["sources"] = [WIKIANN if x == OWN_TEXT else x for x in nlp.meta["sources"]]
    print("Install with: pip install", *build_wheels(nlp, output, changes))


if __name__ == "__main__":
    run_script(main)
