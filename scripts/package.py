import json
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.export.wheels import build_wheels
from spacy_denkd.pipeline.tokenizer import pipeline_meta

WIKIANN = {
    "name": "WikiANN",
    "url": "https://huggingface.co/datasets/unimelb-nlp/wikiann",
    "license": "None stated. The text is Wikipedia's, under CC BY-SA",
    "author": "Pan et al. 2017, with the splits of Rahimi et al. 2019",
}
UNIVERSAL_NER = {
    "name": "Universal NER, English EWT",
    "url": "https://github.com/UniversalNER/UNER_English-EWT",
    "license": "CC BY-SA 4.0",
    "author": "Mayhew et al. 2024, and the annotators of Universal NER",
}
ENCODERS = {
    "google-bert/bert-base-multilingual-cased": {"license": "Apache-2.0", "author": "Google"},
    "FacebookAI/xlm-roberta-base": {"license": "MIT", "author": "Facebook AI"},
}


def main(model: Path, lang: str, metrics: Path, output: Path, wikiann: bool = False) -> None:
    """`denkd package`, with the target's test scores, and the workflow's corpora as sources."""
    scores = json.loads(metrics.read_text(encoding="utf-8"))
    changes: dict[str, Any] = pipeline_meta(lang) | {
        "performance": {name: scores[name] for name in ("ents_p", "ents_r", "ents_f")},
        "notes": f"The accuracy is on test sentences in the target language ({lang}).",
    }
    if wikiann:
        paths = load_config(model / "config.cfg")["paths"]
        corpora = [WIKIANN, UNIVERSAL_NER] if "wikiann_labels" in paths else [WIKIANN]
        name = paths["encoder"]
        sources = changes["sources"] = [*corpora, {"name": name, **ENCODERS.get(name, {})}]
        # spaCy's table of sources leaves their licences out.
        licences = (f"{x['name']}: {x['license']}." for x in sources if "license" in x)
        changes["notes"] += f"\n\nLicences of the sources. {' '.join(licences)}"
    print("Install with: pip install", *build_wheels(load_pipeline(model), output, changes))


if __name__ == "__main__":
    run_script(main)
