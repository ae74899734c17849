import re
import time
from collections import deque
from pathlib import Path

import spacy

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.support.files import write_json

SIZES = (100_000, 1_000_000)
STREAM_ROUNDS = 4


def megabytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) // 1024


def main(model: str, text: Path, output: Path, layers: int = 0) -> None:
    """Measure one long document at two sizes, and a stream. Linux only.

    With --layers, only so many of the encoder's layers run. That makes the measurement
    short, and anything that grows too fast outside the encoder stands out more.
    """
    nlp = spacy.load(model, config={"components.ner.model.tok2vec.depth": layers or None})
    lines = text.read_text(encoding="utf-8").splitlines()
    stream = []
    for _ in range(STREAM_ROUNDS):
        deque(nlp.pipe(lines * 10), maxlen=0)
        stream.append(megabytes("VmRSS"))
    documents = []
    for size in SIZES:
        prose = " ".join(lines)
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        before, start = megabytes("VmRSS"), time.perf_counter()
        tokens = len(nlp((prose * (size // len(prose) + 1))[:size]))
        seconds, extra = round(time.perf_counter() - start, 1), megabytes("VmHWM") - before
        documents.append({"characters": size, "tokens": tokens, "seconds": seconds, "mb": extra})
    results = {
        "layers": layers or "all",
        "documents": documents,
        "stream": {"texts_per_round": len(lines) * 10, "mb_after_each_round": stream},
        "machine": machine(),
    }
    write_json(output, results)
    print(output.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_script(main)
