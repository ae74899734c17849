import json
from pathlib import Path

from spacy_denkd.cli.running import run_script
from spacy_denkd.training.wheels import build_pipeline_wheel, build_wheel


def main(model: Path, lang: str, metrics: Path, output: Path) -> None:
    """Build the pipeline's wheel, and that of spacy-denkd, which is on no package index."""
    performance = json.loads(metrics.read_text(encoding="utf-8"))["performance"]
    wheels = [build_wheel(Path(), output), build_pipeline_wheel(model, lang, performance, output)]
    print("Install with: pip install", *wheels)


if __name__ == "__main__":
    run_script(main)
