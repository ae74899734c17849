from pathlib import Path
from tempfile import TemporaryDirectory

from command_costs import TINY
from timing.commands import cost

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.support.files import write_json

CAPS = {"seconds": 60, "megabytes": 2000}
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


def main(output: Path) -> None:
    """Give a command too much for each limit, and measure how soon it refuses."""
    runs = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        train = ["train", "--target", TINY / "raw.txt", "--lang", "xx", "--output", folder / "run"]
        for limit, (file, text, count) in LIMITS.items():
            (path := folder / file).write_text(text * count, encoding="utf-8")
            arguments = {
                "source": [*train, "--source", path],
                "names": [*train, "--source", TINY / "en.conll", "--names", path],
            }.get(path.stem, ["convert", path, folder / "a.spacy"])
            found = cost(*arguments, **CAPS)
            if found["code"] != 1 or limit.split()[0] not in found["said"]:
                raise DenkdError(f"The limit of {limit} did not hold: {found['said']}")
            runs.append({"limit": limit, "seconds": found["seconds"], "mb": found["mb"]})
            print(runs[-1])
    write_json(output, {"runs": runs, "caps": CAPS, "machine": machine()})


if __name__ == "__main__":
    run_script(main)
