import random
import time
from collections import deque
from itertools import cycle, islice
from pathlib import Path

import spacy
from command_costs import TINY
from timing.memory import megabytes, peak_of

from spacy_denkd.cli.common import run_script
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.support.files import write_json

SIZES = (100_000, 1_000_000)
SENTENCES = 1000
STREAM_ROUNDS, STREAM_TEXTS = 10, 20_000


def main(model: str, text: Path, output: Path, layers: int = 0) -> None:
    """Measure the memory of loading, of one long document at two sizes, and of a stream.

    With --layers, only so many of the encoder's layers run on the documents. That makes the
    measurement short, and anything that grows too fast outside the encoder stands out more.
    """
    lines = text.read_text(encoding="utf-8").splitlines()
    with peak_of() as loading:
        deque(spacy.load(model).pipe(islice(cycle(lines), SENTENCES)), maxlen=0)
    nlp = spacy.load(model, config={"components.ner.model.tok2vec.depth": layers or None})
    prose, documents = " ".join(lines), []
    nlp(prose)
    for size in SIZES:
        before, start = megabytes(), time.perf_counter()
        with peak_of() as peak:
            tokens = len(nlp((prose * (size // len(prose) + 1))[:size]))
        seconds, extra = round(time.perf_counter() - start, 1), peak.megabytes - before
        documents.append({"characters": size, "tokens": tokens, "seconds": seconds, "mb": extra})

    # Texts of every length give batches of every shape, for each of which oneDNN makes a kernel.
    tiny, words, rng, stream = spacy.load(TINY / "run/model"), prose.split(), random.Random(0), []
    for _ in range(STREAM_ROUNDS):
        texts = (" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(STREAM_TEXTS))
        deque(tiny.pipe(texts), maxlen=0)
        stream.append(megabytes())
    results = {
        "load": {"sentences": SENTENCES, "peak_mb": loading.megabytes},
        "layers": layers or "all",
        "documents": documents,
        "stream": {"texts_per_round": STREAM_TEXTS, "more_mb": [x - stream[0] for x in stream]},
        "machine": machine(),
    }
    write_json(output, results)
    print(output.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_script(main)
