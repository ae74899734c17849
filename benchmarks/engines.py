import json
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import spacy
import torch
import typer
from timing.work import Work, read_work, summary
from timing.worker import seconds

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import machine, markdown
from spacy_denkd.export.pipeline import to_int8
from spacy_denkd.support.files import write_json

OURS = "our export"
BATCH_SIZES = (2, 4, 8, 16, 32)


def main(
    model: Annotated[str, typer.Argument(help="A pipeline that is not exported.")],
    short: Annotated[Path, typer.Argument(help="Short sentences, such as WikiANN's.")],
    prose: Path,
    python: Annotated[Path, typer.Argument(help="That of an environment with optimum-onnx.")],
    output: Path,
    words: Annotated[int, typer.Option(min=100)] = 3000,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    """Time a pipeline's export from text to entities, beside Optimum and OpenVINO."""
    nlp, work = spacy.load(model), read_work(short, prose, words)[0]
    encoder = nlp.config.interpolate()["components"]["ner"]["model"]["tok2vec"]
    nlp = to_int8(nlp)

    def ours(kind: str) -> float:
        texts = work[kind].texts
        return seconds(lambda: list(map(nlp, texts) if kind == "single" else nlp.pipe(texts)))

    with asking(python) as ask:
        names = ask(encoder["name"], encoder["depth"], torch.get_num_threads(), work["prose"].texts)
        turns: dict[tuple[str, str], Callable[[], float]] = {}
        for kind, part in work.items():
            ours(kind)
            turns[OURS, kind] = partial(ours, kind)
            turns |= {(x, kind): tuned(partial(ask, x), part, kind == "single") for x in names}
        speeds = defaultdict(list)
        for (name, kind), turn in list(turns.items()) * rounds:
            speeds[name, kind].append(work[kind].words / turn())
    found = {x: {y: summary(speeds[x, y], speeds[OURS, y]) for y in work} for x in (OURS, *names)}
    write_json(output, {"engines": found, "encoder": encoder["name"], "machine": machine()})
    rows = [[x, *(f"{y['median']:,}" for y in own.values())] for x, own in found.items()]
    print(markdown(["words per second", *work], rows))


@contextmanager
def asking(python: Path) -> Iterator[Callable[..., Any]]:
    command = [python, Path(__file__).with_name("timing") / "engine.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask(*request: Any) -> Any:
            print(json.dumps(request), file=peer.stdin, flush=True)
            if not (answer := peer.stdout and peer.stdout.readline()):
                raise DenkdError(f"The peers stopped. Install optimum-onnx for {python}.")
            return json.loads(answer)

        yield ask


def tuned(tag: Callable[..., float], work: Work, is_single: bool) -> Callable[[], float]:
    """With the peer's fastest batch size. A size of 0 is a call for each text."""
    sizes = (0,) if is_single else BATCH_SIZES
    tag(work.texts, sizes[0])
    return partial(tag, work.texts, min(sizes, key=partial(tag, work.texts)))


if __name__ == "__main__":
    run_script(main)
