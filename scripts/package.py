import json
from pathlib import Path

from spacy_denkd.cli.common import run_script
from spacy_denkd.export.wheels import build_wheels
from spacy_denkd.pipeline.tokenizer import pipeline_meta


def main(model: Path, lang: str, metrics: Path, output: Path) -> None:
    """`denkd package`, with the target's test scores in the place of the source's."""
    scores = json.loads(metrics.read_text(encoding="utf-8"))
    scores = scores.get("performance", scores)  # version 0.1 kept them there
    changes = pipeline_meta(lang) | {
        "performance": {name: scores[name] for name in ("ents_p", "ents_r", "ents_f")},
        "notes": f"The accuracy is on test sentences in the target language ({lang}).",
    }
    print("Install with: pip install", *build_wheels(model, output, changes))


if __name__ == "__main__":
    run_script(main)
