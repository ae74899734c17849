import random
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

from timing.commands import cost

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.support.files import write_json

# Its run and its encoder are tiny, so what grows too fast around the arithmetic stands out.
TINY = Path(__file__).parent.parent / "tests/releases/0.1.0"
CAPS: dict[str, Any] = {"seconds": 60, "megabytes": 2000}
# Each limit, with a file that is past it: its name, and a text with how often to write it.
LIMITS = {
    "10,000,000 characters in a line": ("a.txt", "word ", 20_000_000),
    "1,000,000 characters in a text": ("a.txt", "word ", 1_000_000),
    "200,000,000 characters in a JSON array": ("a.json", f'[{{"text": "{"a" * 999}"}},\n', 210_000),
    "1,000,000 tokens in a sentence of columns": ("a.conll", "Lima B-LOC\n", 5_000_000),
    "50,000,000 tokens in a DocBin": ("a.txt", "we met Luis in Lima\n", 11_000_000),
    "1,000,000 sentences of source": ("source.conll", "in O\nLima B-LOC\n\n", 1_100_000),
    "200,000 known names": ("names.csv", "Cabo Verde,LOC\n", 1_000_000),
}


def write_inputs(folder: Path, count: int) -> None:
    """Each sentence ends in a new word, as real text keeps bringing them."""
    known, rng = (TINY / "en.conll").read_text(encoding="utf-8").split("\n\n"), random.Random(0)
    blocks = [
        f"{rng.choice(known)}\n{''.join(rng.choices(ascii_lowercase, k=5))} O" for _ in range(count)
    ]
    (folder / "gold.conll").write_text("\n\n".join(blocks), encoding="utf-8")
    lines = (" ".join(block.split()[::2]) for block in blocks)
    (folder / "raw.txt").write_text("\n".join(lines), encoding="utf-8")


def main(costs: Path, limits: Path) -> None:
    """Measure each command on two sizes of input, and how soon it refuses one past a limit."""
    with TemporaryDirectory() as name:
        for output, measure in ((costs, growth), (limits, refusals)):
            write_json(output, {"runs": list(measure(Path(name))), "machine": machine()})
            print(output.read_text(encoding="utf-8"))


def refusals(folder: Path) -> Iterator[dict[str, Any]]:
    train = ["train", "--target", TINY / "raw.txt", "--lang", "xx", "--output", folder / "refused"]
    for limit, (file, text, count) in LIMITS.items():
        (path := folder / file).write_text(text * count, encoding="utf-8")
        arguments = {
            "source": [*train, "--source", path],
            "names": [*train, "--source", TINY / "en.conll", "--names", path],
        }.get(path.stem, ["convert", path, folder / "a.spacy"])
        yield {"limit": limit, **cost(*arguments, refusal=limit.split()[0], **CAPS)}


def growth(folder: Path) -> Iterator[dict[str, Any]]:
    """On each command's usual number of sentences, and on ten times as many."""
    raw, gold, out = folder / "raw.txt", folder / "gold.conll", folder / "out"
    model, run = TINY / "run/model", ["--output", folder / "run", "--cache", folder / "cache"]
    data = ["--source", gold, "--target", raw, "--lang", "xx", "--max-target", 0]
    commands: dict[str, tuple[int, list[object]]] = {
        "train": (2_000, [*data, "--encoder", TINY / "encoder", *run]),
        "annotate": (20_000, [model, raw, "--output", out]),
        "pick": (20_000, [model, raw, "--output", out, "--force"]),
        "label": (4_000, [model, raw, out]),
        "convert": (20_000, [raw, out.with_suffix(".spacy")]),
        "evaluate": (2_000, [model, gold]),
        "calibrate": (500, [model, gold, folder / "calibrated", "--force"]),
        "export": (4_000, [model, folder / "int8", "--trim-to", raw, "--check-on", raw, "--force"]),
    }
    for command, (usual, arguments) in commands.items():
        for count in (usual, 10 * usual):
            write_inputs(folder, count)
            yield {"command": command, "lines": count, **cost(command, *arguments)}


if __name__ == "__main__":
    run_script(main)
