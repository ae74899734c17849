from pathlib import Path

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.support.files import write_text


def main(model: Path, texts: Path, output: Path, gpu_id: int = -1) -> None:
    """Print the entities in each line of TEXTS, and keep a copy in OUTPUT."""
    lines = []
    for doc in load_pipeline(model, gpu_id).pipe(texts.read_text(encoding="utf-8").splitlines()):
        lines += ["", doc.text]
        for entity in doc.ents:
            uncertainty = " ".join(f"{token._.uncertainty:.2f}" for token in entity)
            lines.append(
                f"  {entity.label_:<5} {entity.text:<28} confidence {entity._.confidence:.2f}"
                f"   uncertainty by word {uncertainty}"
            )
    write_text(output, "\n".join(lines))
    print(*lines, sep="\n")


if __name__ == "__main__":
    run_script(main)
