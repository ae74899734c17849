import random
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from timing.commands import cost

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.support.files import write_json

# Its run and its encoder are tiny, so what grows too fast around the arithmetic stands out.
TINY = Path(__file__).parent.parent / "tests/releases/0.1.0"


def write_inputs(folder: Path, count: int) -> None:
    """Each sentence ends in a new word, as real text keeps bringing them."""
    known, rng = (TINY / "en.conll").read_text(encoding="utf-8").split("\n\n"), random.Random(0)
    blocks = [
        f"{rng.choice(known)}\n{''.join(rng.choices(ascii_lowercase, k=5))} O" for _ in range(count)
    ]
    (folder / "gold.conll").write_text("\n\n".join(blocks), encoding="utf-8")
    lines = (" ".join(block.split()[::2]) for block in blocks)
    (folder / "raw.txt").write_text("\n".join(lines), encoding="utf-8")


def main(output: Path) -> None:
    """Measure each command on its usual number of sentences, and on ten times as many."""
    runs = []
    with TemporaryDirectory() as name:
        folder, model = Path(name), TINY / "run/model"
        raw, gold, out = folder / "raw.txt", folder / "gold.conll", folder / "out"
        data = ["--source", gold, "--target", raw, "--lang", "xx", "--max-target", 0]
        commands: dict[str, tuple[int, list[object]]] = {
            "train": (2_000, [*data, "--encoder", TINY / "encoder", "--output", folder / "run"]),
            "annotate": (20_000, [model, raw, "--output", out]),
            "pick": (20_000, [model, raw, "--output", out]),
            "label": (4_000, [model, raw, out]),
            "convert": (20_000, [raw, out.with_suffix(".spacy")]),
            "evaluate": (2_000, [model, gold]),
            "calibrate": (500, [model, gold, folder / "calibrated", "--force"]),
            "export": (
                4_000,
                [model, folder / "int8", "--trim-to", raw, "--check-on", raw, "--force"],
            ),
        }
        for command, (usual, arguments) in commands.items():
            for count in (usual, 10 * usual):
                write_inputs(folder, count)
                found = cost(command, *arguments)
                if found["code"]:
                    raise DenkdError(f"denkd {command} failed. {found['said']}")
                runs.append(
                    {
                        "command": command,
                        "lines": count,
                        "seconds": found["seconds"],
                        "mb": found["mb"],
                    }
                )
                print(runs[-1], flush=True)
    write_json(output, {"runs": runs, "machine": machine()})


if __name__ == "__main__":
    run_script(main)
