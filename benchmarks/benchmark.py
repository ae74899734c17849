from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from spacy.util import load_config
from timing import worker
from timing.limit import Limit
from timing.peers import HUGGING_FACE, SPACY_TRANSFORMERS, save_peers
from timing.work import Work, read_work, summary

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.evaluation.comparison import machine, markdown
from spacy_denkd.support.files import write_json
from spacy_denkd.support.progress import progress_bar

BATCH_SIZES = (1, 2, 4, 8, 16, 32)
TRAINING_STEPS = 3
# Imported once for all entrants, so load times leave them out.
LIBRARIES = ["spacy_denkd.runs.train", "spacy_transformers", "transformers.pipelines"]
Call = Callable[..., Any]


def main(
    short: Annotated[Path, typer.Argument(help="A DocBin of labelled WikiANN sentences.")],
    prose: Annotated[Path, typer.Argument(help="Prose, in any format that denkd reads.")],
    output: Path,
    model: Annotated[list[str], typer.Option(help="NAME=PIPELINE. Repeats.")],
    encoder: Annotated[str, typer.Option(help="Default: that of the first --model.")] = "",
    words: Annotated[int, typer.Option(min=100)] = 2000,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
) -> None:
    """Time pipelines in turn, beside two peers on the same encoder. Linux only."""
    if not all("=" in entry for entry in model):
        raise DenkdError("Give each --model as NAME=PIPELINE, such as default=training/es/model.")
    encoder = (
        encoder or load_config(Path(model[0].split("=", 1)[1], "config.cfg"))["paths"]["encoder"]
    )
    work, sentences = read_work(short, prose, words)
    with TemporaryDirectory() as folder:
        with process() as call:
            models = call(save_peers, encoder, short, Path(folder))
        models.update(entry.split("=", 1) for entry in model)
        limit = Limit(encoder, sentences)
        prediction = time_prediction(models, work, rounds, limit)
    results = {
        "prediction": prediction,
        "training": time_training(encoder, short, rounds),
        "limits": limit.summary(),
        "words": {kind: part.words for kind, part in work.items()},
        "machine": machine(),
    }
    write_json(output, results)
    rows = [
        [name, *(f"{x[kind]['median']:,.0f} ({x[kind]['ratio']:.1f}×)" for kind in work)]
        for name, x in prediction.items()
    ]
    print(markdown(["words per second", *work], rows))


@contextmanager
def process() -> Iterator[Call]:
    context = get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with ProcessPoolExecutor(1, context) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def time_prediction(
    models: dict[str, str], work: dict[str, Work], rounds: int, limit: Limit
) -> dict[str, Any]:
    with ExitStack() as stack:
        calls = {name: stack.enter_context(process()) for name in models}
        results: dict[str, Any] = {
            name: {"load_seconds": round(call(worker.load, name, models[name]), 1)}
            for name, call in calls.items()
        }
        sizes = {
            (name, kind): batch_size(name, calls[name], kind, part)
            for kind, part in work.items()
            for name in calls
        }
        speeds = defaultdict(list)
        with progress_bar("Predicting", rounds * len(sizes), "runs") as bar:
            for (name, kind), size in list(sizes.items()) * rounds:
                seconds = calls[name](worker.tag, work[kind].texts, size)
                speeds[name, kind].append(work[kind].words / seconds)
                limit.measure()
                bar.update()
        for (name, kind), size in sizes.items():
            peer = speeds[SPACY_TRANSFORMERS, kind]
            results[name][kind] = {**summary(speeds[name, kind], peer), "batch_size": size}
        for name, call in calls.items():
            results[name]["peak_mb"] = call(worker.peak_megabytes)
            results[name]["disk_mb"] = call(worker.disk_megabytes)
    return results


def batch_size(name: str, call: Call, kind: str, work: Work) -> int | None:
    """A peer gets its fastest. The others keep their default."""
    if kind == "single":
        return 1
    if name not in (SPACY_TRANSFORMERS, HUGGING_FACE):
        return None
    texts = work.texts[: BATCH_SIZES[-1]]
    sizes = [size for size in BATCH_SIZES if size <= len(texts)]
    return min(sizes, key=lambda size: call(worker.tag, texts, size))


def time_training(encoder: str, gold: Path, rounds: int) -> dict[str, Any]:
    with process() as theirs, process() as ours:
        calls = {SPACY_TRANSFORMERS: theirs, "teacher": ours}
        words = {
            name: call(worker.start_training, name, encoder, gold, TRAINING_STEPS)
            for name, call in calls.items()
        }
        speeds = defaultdict(list)
        for name in list(calls) * rounds:
            speeds[name].append(words[name] / calls[name](worker.train))
        return {
            name: {
                **summary(speeds[name], speeds[SPACY_TRANSFORMERS]),
                "peak_mb": call(worker.peak_megabytes),
            }
            for name, call in calls.items()
        }


if __name__ == "__main__":
    run_script(main)
