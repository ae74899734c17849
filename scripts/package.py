import json
from pathlib import Path

from spacy_denkd.cli.common import run_script
from spacy_denkd.export.wheels import build_pipeline_wheel, build_wheel


def main(model: Path, lang: str, metrics: Path, output: Path) -> None:
    """Build the pipeline's wheel, and that of spacy-denkd, which is on no package index."""
    scores = json.loads(metrics.read_text(encoding="utf-8"))
    scores = scores.get("performance", scores)  # version 0.1 kept them there
    performance = {name: scores[name] for name in ("ents_p", "ents_r", "ents_f")}
    wheels = [build_wheel(Path(), output), build_pipeline_wheel(model, lang, performance, output)]
    print("Install with: pip install", *wheels)


if __name__ == "__main__":
    run_script(main)
