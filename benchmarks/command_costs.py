import os
import sys
import time
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import machine, markdown
from spacy_denkd.support.files import write_json


def cost(*arguments: object) -> dict[str, float]:
    """Of one `denkd` command, from its start to its end."""
    command = [sys.executable, "-m", "spacy_denkd", *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise DenkdError(f"denkd {arguments[0]} failed.")
    return {"seconds": round(time.perf_counter() - start, 1), "mb": usage.ru_maxrss // 1024}


def main(teacher: Path, student: Path, text: Path, output: Path, lines: int = 200) -> None:
    """Measure convert, label and annotate on lines of TEXT, and on ten times as many. Linux only.

    convert is so much faster that it gets a hundred times the lines.
    """
    sentences = [line for line in text.read_text(encoding="utf-8").splitlines() if line]
    runs = []
    with TemporaryDirectory() as folder:
        input, result = Path(folder, "input.txt"), Path(folder, "output.spacy")
        commands: dict[str, tuple[int, list[object]]] = {
            "convert": (100 * lines, [input, result]),
            "label": (lines, [teacher, input, result, "--samples", 2]),
            "annotate": (lines, [student, input, "--output", result.with_suffix(".jsonl")]),
        }
        for name, (size, arguments) in commands.items():
            for total in (size, 10 * size):
                # The numbers keep the lines distinct: `label` would skip copies.
                numbered = map("{} {}\n".format, count(), islice(cycle(sentences), total))
                input.write_text("".join(numbered), encoding="utf-8")
                runs.append({"command": name, "lines": total, **cost(name, *arguments)})
    write_json(output, {"runs": runs, "machine": machine()})
    print(markdown(list(runs[0]), [list(map(str, run.values())) for run in runs]))


if __name__ == "__main__":
    run_script(main)
