"""Run it in an export's own environment: python cold_start.py PIPELINE TEXT OUTPUT. Linux only."""

import json
import subprocess
import sys
import time
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from statistics import median

FIRST = "import spacy, sys; nlp = spacy.load(sys.argv[1]); assert nlp('Lisboa, Portugal').ents"
ALL = f"{FIRST}; all(nlp.pipe(open(sys.argv[2], encoding='utf-8')))"
ROUNDS = 5


def cost(program: str, *arguments: str) -> tuple[float, int]:
    """Its seconds, and the peak memory in MB of any program so far."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    return time.perf_counter() - start, getrusage(RUSAGE_CHILDREN).ru_maxrss // 2**10


def main(model: str, text: str, output: str) -> None:
    seconds, peaks = zip(*(cost(FIRST, model) for _ in range(ROUNDS)), strict=True)
    files = (x for x in Path(sys.prefix).rglob("*") if x.is_file() and not x.is_symlink())
    found = {
        "environment_mb": sum(x.stat().st_size for x in files) // 2**20,
        "first_seconds": round(median(seconds), 2),
        "first_mb": max(peaks),
        "tagging_mb": cost(ALL, model, text)[1],
    }
    Path(output).write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
    print(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
